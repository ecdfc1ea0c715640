#include "operators/cpu/form_steps.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace infem::cpu {
namespace {

using form::Opcode;

int operand_count(Opcode opcode) {
  using enum Opcode;
  if (opcode == multiply_add || opcode == select) return 3;
  constexpr std::array binary = {add, subtract, multiply, divide, power, min, max, less, less_equal};
  return std::ranges::count(binary, opcode) > 0 ? 2 : 1;
}

/// Of the result. Operands that the opcode does not use are constant.
Variation variation_of(Opcode opcode, Variation a, Variation b, Variation c) {
  using enum Opcode;
  const Variation highest = std::max({a, b, c});
  if (opcode == copy || opcode == negate || opcode == add || opcode == subtract) return highest;
  if ((opcode == multiply || opcode == multiply_add) && std::min(a, b) == Variation::constant) return highest;
  if (opcode == divide && b == Variation::constant) return highest;
  return highest == Variation::constant ? highest : Variation::any;
}

}  // namespace

int FormSteps::length(Variation variation) const {
  return variation == Variation::constant ? 1 : (variation == Variation::linear ? corners_ : points_);
}

int FormSteps::allocate(Variation variation, int count) {
  return std::exchange(size_, size_ + count * length(variation));
}

void FormSteps::add_step(const FormStep& step, bool is_shared) {
  steps_.insert(is_shared ? steps_.begin() + shared_count_++ : steps_.end(), step);
}

FormSteps::Value FormSteps::widened(const Value& value, Variation variation) {
  const auto [from, own, is_shared] = value.array;
  if (own == variation) return value;
  const auto [known, is_new] = widened_.try_emplace({from, variation});
  if (!is_new) return known->second;
  const bool is_constant = own == Variation::constant;
  const int count = is_constant ? std::min(length(variation), turn_points_) : points_;
  add_step(
      {is_constant ? FormStep::Kind::with_constant : FormStep::Kind::spread, Opcode::copy, count, size_, from, 0, 0},
      is_shared);
  return known->second = {{std::exchange(size_, size_ + count), variation, is_shared}, is_constant};
}

void FormSteps::add_tape(const form::Tape& tape, const std::vector<Array>& inputs, int numbers,
                         const std::vector<int>& outputs) {
  std::vector<Value> slots;
  slots.reserve(tape.slot_count());
  for (const Array& input : inputs) slots.push_back({input});
  for (int i = 0; i < std::ssize(tape.numbers); ++i)
    slots.push_back({{numbers + i, Variation::constant, has_columns_}});
  for (const int output : outputs) slots.push_back({{output, Variation::any}});
  for (int i = 0; i < tape.temporary_count; ++i) {
    slots.push_back({{std::exchange(size_, size_ + std::min(points_, turn_points_)), Variation::any}, true});
  }
  const std::vector<Value> at_points = slots;

  std::vector<PointStep> point_steps;
  for (const auto& [opcode, result, a, b, c] : tape.code) {
    const int count = operand_count(opcode);
    const Value unused{{0, Variation::constant, true}, true};
    std::array operands = {slots[a], count > 1 ? slots[b] : unused, count > 2 ? slots[c] : unused};
    const auto is_constant = [&](int i) { return operands[i].array.variation == Variation::constant; };
    const Variation variation =
        variation_of(opcode, operands[0].array.variation, operands[1].array.variation, operands[2].array.variation);
    const bool commutes = opcode == Opcode::add || opcode == Opcode::multiply || opcode == Opcode::multiply_add;
    if (commutes && is_constant(1)) std::swap(operands[0], operands[1]);
    const bool with_constant = commutes && is_constant(0);
    for (int i = with_constant ? 1 : 0; i < count; ++i) operands[i] = widened(operands[i], variation);

    // Integrating may overwrite an output, so each column writes its own.
    const bool is_output = result >= tape.first_output() && result < tape.first_temporary();
    const bool is_shared =
        !is_output && std::ranges::all_of(operands, [](const Value& x) { return x.array.is_shared; });
    slots[result] = variation == Variation::any && !is_shared ? at_points[result]
                                                              : Value{{allocate(variation), variation, is_shared}};
    const FormStep step{with_constant ? FormStep::Kind::with_constant : FormStep::Kind::entrywise,
                        opcode,
                        length(variation),
                        slots[result].array.offset,
                        operands[0].array.offset,
                        operands[1].array.offset,
                        operands[2].array.offset};
    if (variation == Variation::any) {
      point_steps.push_back({step, slots[result], operands[0], operands[1], operands[2]});
    } else {
      add_step(step, is_shared);
    }
  }
  for (int i = 0; i < tape.output_count; ++i) {
    const auto [from, variation, is_shared] = slots[tape.first_output() + i].array;
    if (variation == Variation::any) continue;
    const auto kind = variation == Variation::constant ? FormStep::Kind::with_constant : FormStep::Kind::spread;
    steps_.push_back({kind, Opcode::copy, points_, outputs[i], from, 0, 0});
  }
  add_point_steps(point_steps);
}

void FormSteps::add_point_steps(const std::vector<PointStep>& steps) {
  const int turns = (points_ + turn_points_ - 1) / turn_points_;
  for (int turn = 0; turn < turns; ++turn) {
    const int first = points_ * turn / turns;
    const auto offset = [&](const Value& value) {
      return value.array.offset + (value.is_passing || value.array.variation == Variation::constant ? 0 : first);
    };
    for (const auto& [step, result, a, b, c] : steps) {
      add_step({step.kind, step.opcode, points_ * (turn + 1) / turns - first, offset(result), offset(a), offset(b),
                offset(c)},
               result.array.is_shared);
    }
  }
}

void FormSteps::add_collection(int from, int to) {
  steps_.push_back({FormStep::Kind::collect, Opcode::copy, points_, to, from, 0, 0});
}

}  // namespace infem::cpu
