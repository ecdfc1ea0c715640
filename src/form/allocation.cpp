#include <algorithm>
#include <array>
#include <map>

#include "form/curve.hpp"
#include "form/equation.hpp"
#include "form/post_order.hpp"
#include "form/program.hpp"

namespace infem::form {
namespace {

/// Depth first, and of several operands first the one that needs the most temporaries (Sethi and Ullman's order).
std::vector<int> schedule(const Program& program) {
  std::vector<int> needs(program.values.size());
  const auto neediest_first = [&](int value) {
    std::vector<int> operands = program.values[value].operands;
    std::ranges::stable_sort(operands, std::greater(), [&needs](int operand) { return needs[operand]; });
    return operands;
  };
  for (const int value : program.live_values()) {
    if (program.values[value].leaf) continue;
    needs[value] = 1;
    int held = 0;
    for (const int operand : neediest_first(value)) {
      if (needs[operand] > 0) needs[value] = std::max(needs[value], needs[operand] + held++);
    }
  }
  return post_order(program.outputs, neediest_first, SeenIndices(program.values.size()));
}

constexpr std::int32_t no_slot = -1;

const Equation& equation_of(const Program& program, const Program::Value& loop) {
  return dynamic_cast<const Equation&>(*program.values[loop.operands.back()].leaf->node().attachment);
}

class Allocation {
 public:
  Allocation(const Program& program, std::vector<Symbol> inputs)
      : program_(program), slots_(program.values.size(), no_slot), uses_left_(program.use_counts()) {
    tape_.inputs = std::move(inputs);
    tape_.output_count = static_cast<std::int32_t>(program.outputs.size());
    const std::vector<int> order = schedule(program);
    fix_slots(order);
    for (const int index : order) {
      if (program.values[index].leaf) continue;
      program.values[index].opcode == Opcode::loop ? add_loop(index) : add_instruction(index);
    }
    for (std::int32_t output = 0; output < tape_.output_count; ++output) {
      const std::int32_t source = slots_[program.outputs[output]];
      const std::int32_t target = tape_.first_output() + output;
      if (source != target) tape_.code.push_back({Opcode::copy, target, source, 0, 0});
    }
  }

  Tape take() { return std::move(tape_); }

 private:
  /// Lists the numbers, and places the leaves and the outputs.
  void fix_slots(const std::vector<int>& order) {
    for (const int index : order) {
      const Program::Value& value = program_.values[index];
      if (value.opcode == Opcode::loop) {
        const Tape& body = equation_of(program_, value).iteration().body;
        if (!body_numbers_.try_emplace(&body, tape_.first_output()).second) continue;
        std::ranges::copy(body.numbers, std::back_inserter(tape_.numbers));
      } else if (!value.leaf || value.leaf->node().attachment) {
        continue;
      } else if (const auto number = value.leaf->number()) {
        slots_[index] = tape_.first_output();
        tape_.numbers.push_back(*number);
      } else {
        const auto input = std::ranges::lower_bound(tape_.inputs, value.leaf->node().symbol);
        slots_[index] = static_cast<std::int32_t>(input - tape_.inputs.begin());
      }
    }
    for (std::int32_t output = 0; output < tape_.output_count; ++output) {
      std::int32_t& slot = slots_[program_.outputs[output]];
      if (slot == no_slot) slot = tape_.first_output() + output;
    }
  }

  std::int32_t new_slot() {
    if (free_slots_.empty()) return tape_.first_temporary() + tape_.temporary_count++;
    const std::int32_t slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
  }

  void note_use(int value) {
    if (--uses_left_[value] > 0) return;
    if (slots_[value] >= tape_.first_temporary()) free_slots_.push_back(slots_[value]);
    if (program_.values[value].opcode == Opcode::loop) {
      std::ranges::copy(states_.at(value), std::back_inserter(free_slots_));
    }
  }

  std::int32_t index_of(const std::shared_ptr<const Curve>& curve) {
    const auto place = std::ranges::find(tape_.curves, curve) - tape_.curves.begin();
    if (place == std::ssize(tape_.curves)) tape_.curves.push_back(curve);
    return static_cast<std::int32_t>(place);
  }

  void add_instruction(int index) {
    const Program::Value& value = program_.values[index];
    std::array<std::int32_t, 3> operands{};
    std::int32_t detail = 0;
    if (value.opcode == Opcode::copy) {
      operands[0] = states_.at(value.operands[0])[static_cast<int>(*program_.values[value.operands[1]].leaf->number())];
    } else if (reads_curve(value.opcode)) {
      operands[0] = slots_[value.operands[0]];
      detail = index_of(curve_of(*program_.values[value.operands[1]].leaf));
    } else {
      std::ranges::transform(value.operands, operands.begin(), [this](int operand) { return slots_[operand]; });
    }
    for (const int operand : value.operands) note_use(operand);
    if (slots_[index] == no_slot) slots_[index] = new_slot();
    tape_.code.push_back({value.opcode, slots_[index], operands[0], operands[1], operands[2], detail});
  }

  /// Copies the body in, with slots of its own. Where the loop has ended the states stay, however long others go on.
  void add_loop(int index) {
    const Program::Value& value = program_.values[index];
    const Equation& equation = equation_of(program_, value);
    const Tape& body = equation.iteration().body;
    std::vector<Instruction>& code = tape_.code;
    const std::size_t start = code.size();
    code.push_back({Opcode::loop, 0, 0, 0, 0});
    std::vector<std::int32_t>& states = states_[index];
    for (std::int32_t i = 0; i < body.output_count; ++i) {
      states.push_back(new_slot());
      code.push_back({Opcode::copy, states.back(), slots_[value.operands[i]], 0, 0});
    }
    std::vector<std::int32_t> places;  // of the body's slots
    for (const Symbol& input : body.inputs) {
      const bool is_state = Expr(input) == Equation::Iteration::state(input.component);
      places.push_back(is_state ? states[input.component]
                                : slots_[value.operands[body.output_count + input.component - equation.size()]]);
    }
    for (int i = 0; i < std::ssize(body.numbers); ++i) places.push_back(body_numbers_.at(&body) + i);
    while (std::ssize(places) < body.slot_count()) places.push_back(new_slot());

    const std::size_t first = code.size();
    for (const auto& [opcode, result, a, b, c, detail] : body.code) {
      const int count = operand_count(opcode);
      code.push_back({opcode, has_result(opcode) ? places[result] : 0, count > 0 ? places[a] : 0,
                      count > 1 ? places[b] : 0, count > 2 ? places[c] : 0,
                      reads_curve(opcode) ? index_of(body.curves[detail]) : detail});
    }
    for (std::int32_t i = body.output_count - 1; i >= 0; --i) {
      code.push_back({Opcode::select, states[i], states[0], places[body.first_output() + i], states[i]});
    }
    code[start].detail = static_cast<std::int32_t>(code.size() - start);
    code.push_back({Opcode::repeat, 0, states[0], 0, 0, static_cast<std::int32_t>(code.size() - first)});
    free_slots_.insert(free_slots_.end(), places.begin() + body.first_output(), places.end());
    for (const int operand : value.operands) note_use(operand);
  }

  const Program& program_;
  Tape tape_;
  std::vector<std::int32_t> slots_;
  std::vector<int> uses_left_;
  std::vector<std::int32_t> free_slots_;  // a stack: the slot freed last is still in the cache
  std::map<const Tape*, std::int32_t> body_numbers_;
  std::map<int, std::vector<std::int32_t>> states_;  // of each loop
};

}  // namespace

Tape allocate(const Program& program, std::vector<Symbol> inputs) {
  return Allocation(program, std::move(inputs)).take();
}

}  // namespace infem::form
