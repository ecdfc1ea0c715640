#include <algorithm>
#include <array>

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
  return post_order(program.outputs, neediest_first);
}

constexpr std::int32_t no_slot = -1;

/// Lists the numbers in `tape`. Returns the slots of the leaves and the outputs.
std::vector<std::int32_t> fixed_slots(const Program& program, const std::vector<int>& order, Tape& tape) {
  std::vector<std::int32_t> slots(program.values.size(), no_slot);
  for (const int value : order) {
    const std::optional<Expr>& leaf = program.values[value].leaf;
    if (!leaf) continue;
    if (const auto number = leaf->number()) {
      slots[value] = tape.first_output();
      tape.numbers.push_back(*number);
    } else {
      const auto input = std::ranges::lower_bound(tape.inputs, leaf->node().symbol);
      slots[value] = static_cast<std::int32_t>(input - tape.inputs.begin());
    }
  }
  for (std::int32_t output = 0; output < tape.output_count; ++output) {
    std::int32_t& slot = slots[program.outputs[output]];
    if (slot == no_slot) slot = tape.first_output() + output;
  }
  return slots;
}

}  // namespace

Tape allocate(const Program& program, std::vector<Symbol> inputs) {
  Tape tape;
  tape.inputs = std::move(inputs);
  tape.output_count = static_cast<std::int32_t>(program.outputs.size());
  const std::vector<int> order = schedule(program);
  std::vector<std::int32_t> slots = fixed_slots(program, order, tape);
  std::vector<int> uses_left = program.use_counts();
  std::vector<std::int32_t> free_slots;  // a stack: the slot freed last is still in the cache

  for (const int index : order) {
    const Program::Value& value = program.values[index];
    if (value.leaf) continue;
    std::array<std::int32_t, 3> operands{};
    for (std::size_t position = 0; position < value.operands.size(); ++position) {
      const int operand = value.operands[position];
      operands.at(position) = slots[operand];
      if (--uses_left[operand] == 0 && slots[operand] >= tape.first_temporary()) free_slots.push_back(slots[operand]);
    }
    if (slots[index] == no_slot) {
      if (free_slots.empty()) free_slots.push_back(tape.first_temporary() + tape.temporary_count++);
      slots[index] = free_slots.back();
      free_slots.pop_back();
    }
    tape.code.push_back({value.opcode, slots[index], operands[0], operands[1], operands[2]});
  }
  for (std::int32_t output = 0; output < tape.output_count; ++output) {
    const std::int32_t source = slots[program.outputs[output]];
    const std::int32_t target = tape.first_output() + output;
    if (source != target) tape.code.push_back({Opcode::copy, target, source, 0, 0});
  }
  return tape;
}

}  // namespace infem::form
