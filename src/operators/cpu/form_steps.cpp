#include "operators/cpu/form_steps.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace infem::cpu {
namespace {

using form::Opcode;

/// Of the result. Operands that the opcode does not use are constant.
Variation variation_of(Opcode opcode, Variation a, Variation b, Variation c) {
  using enum Opcode;
  const Variation highest = std::max({a, b, c});
  if (opcode == copy || opcode == negate || opcode == add || opcode == subtract) return highest;
  if ((opcode == multiply || opcode == multiply_add) && std::min(a, b) == Variation::constant) return highest;
  if (opcode == divide && b == Variation::constant) return highest;
  return highest == Variation::constant ? highest : Variation::any;
}

/// Where an instruction runs.
struct Site {
  Variation variation = Variation::constant;
  bool is_shared = true;
  bool is_kept = false;  ///< shared, and read by the columns
  int loop = -1;         ///< the start of the outermost loop around it
};

/// For each instruction, from the sites of the inputs and the numbers. All of a loop has one site.
std::vector<Site> sites_of(const form::Tape& tape, std::vector<Site> sites) {
  const int first = static_cast<int>(sites.size());
  sites.resize(first + tape.code.size());
  std::vector<int> writers(tape.slot_count());
  for (int slot = 0; slot < first; ++slot) writers[slot] = slot;
  for (int start = 0; start < std::ssize(tape.code);) {
    const bool is_loop = tape.code[start].opcode == Opcode::loop;
    const int count = is_loop ? tape.code[start].detail + 1 : 1;
    Site site{.loop = is_loop ? start : -1};
    std::vector<int> sources;
    for (const auto& [opcode, result, a, b, c, detail] : std::span(tape.code).subspan(start, count)) {
      std::array variations = {Variation::constant, Variation::constant, Variation::constant};
      for (int i = 0; i < form::operand_count(opcode); ++i) {
        const int source = writers[std::array{a, b, c}[i]];
        if (source == first + start) continue;
        sources.push_back(source);
        variations[i] = sites[source].variation;
        site.is_shared = site.is_shared && sites[source].is_shared;
      }
      site.variation = std::max(site.variation, variation_of(opcode, variations[0], variations[1], variations[2]));
      if (!form::has_result(opcode)) continue;
      // Integrating may overwrite an output, so each column writes its own.
      if (result < tape.first_temporary()) site.is_shared = false;
      writers[result] = first + start;
    }
    if (is_loop && site.variation == Variation::linear) site.variation = Variation::any;
    for (const int source : sources) sites[source].is_kept |= !site.is_shared;
    std::fill_n(sites.begin() + first + start, count, site);
    start += count;
  }
  return {sites.begin() + first, sites.end()};
}

}  // namespace

int FormSteps::length(Variation variation) const {
  return variation == Variation::constant ? 1 : (variation == Variation::linear ? corners_ : points_);
}

int FormSteps::allocate(Variation variation, int count) {
  return std::exchange(size_, size_ + count * length(variation));
}

std::vector<FormStep> FormSteps::steps() const {
  std::vector<FormStep> all = shared_steps_;
  all.insert(all.end(), column_steps_.begin(), column_steps_.end());
  return all;
}

void FormSteps::add_step(const FormStep& step, bool is_shared) {
  (is_shared ? shared_steps_ : column_steps_).push_back(step);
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

FormSteps::PointStep FormSteps::step_for(const form::Instruction& instruction, const std::vector<Value>& slots,
                                         const Value& result) {
  const auto& [opcode, slot, a, b, c, detail] = instruction;
  const int count = form::operand_count(opcode);
  const Value unused{{0, Variation::constant, true}, true};
  std::array operands = {count > 0 ? slots[a] : unused, count > 1 ? slots[b] : unused, count > 2 ? slots[c] : unused};
  const auto is_constant = [&](int i) { return operands[i].array.variation == Variation::constant; };
  const bool commutes = opcode == Opcode::add || opcode == Opcode::multiply || opcode == Opcode::multiply_add;
  if (commutes && is_constant(1)) std::swap(operands[0], operands[1]);
  const bool with_constant = (commutes || opcode == Opcode::copy) && is_constant(0);
  for (int i = with_constant ? 1 : 0; i < count; ++i) operands[i] = widened(operands[i], result.array.variation);

  FormStep::Kind kind = with_constant ? FormStep::Kind::with_constant : FormStep::Kind::entrywise;
  if (form::reads_curve(opcode) || !form::has_result(opcode)) kind = FormStep::Kind::with_detail;
  const FormStep step{kind,
                      opcode,
                      length(result.array.variation),
                      result.array.offset,
                      operands[0].array.offset,
                      operands[1].array.offset,
                      operands[2].array.offset,
                      detail};
  return {step, result, operands[0], operands[1], operands[2]};
}

void FormSteps::add_tape(const form::Tape& tape, const std::vector<Array>& inputs, int numbers,
                         const std::vector<int>& outputs) {
  std::vector<Value> slots;
  slots.reserve(tape.slot_count());
  for (const Array& input : inputs) slots.push_back({input});
  for (int i = 0; i < std::ssize(tape.numbers); ++i)
    slots.push_back({{numbers + i, Variation::constant, has_columns_}});
  std::vector<Site> given;
  for (const Value& slot : slots) given.push_back({slot.array.variation, slot.array.is_shared});
  for (const int output : outputs) slots.push_back({{output, Variation::any}});
  for (int i = 0; i < tape.temporary_count; ++i) {
    slots.push_back({{std::exchange(size_, size_ + std::min(points_, turn_points_)), Variation::any}, true});
  }
  const std::vector<Value> at_points = slots;

  const std::vector<Site> sites = sites_of(tape, std::move(given));
  std::map<std::pair<int, int>, Value> in_loops;  // by loop and slot: each turn of a loop must write the same array
  const auto place_of = [&](int slot, const Site& site) {
    const bool is_kept = site.is_shared && (site.loop < 0 ? site : sites[site.loop]).is_kept;
    if (site.variation == Variation::any && !is_kept) {
      return Value{{at_points[slot].array.offset, Variation::any, site.is_shared}, at_points[slot].is_passing};
    }
    if (site.loop < 0) return Value{{allocate(site.variation), site.variation, site.is_shared}};
    const auto [known, is_new] = in_loops.try_emplace({site.loop, slot});
    if (is_new) known->second = {{allocate(site.variation), site.variation, site.is_shared}};
    return known->second;
  };
  std::vector<PointStep> point_steps;
  for (auto site = sites.begin(); const form::Instruction& instruction : tape.code) {
    const bool writes = form::has_result(instruction.opcode);
    const Value result =
        writes ? place_of(instruction.result, *site) : Value{{0, site->variation, site->is_shared}, true};
    const PointStep step = step_for(instruction, slots, result);
    if (writes) slots[instruction.result] = result;
    site->variation == Variation::any ? point_steps.push_back(step) : add_step(step.step, site->is_shared);
    ++site;
  }
  for (int i = 0; i < tape.output_count; ++i) {
    const auto [from, variation, is_shared] = slots[tape.first_output() + i].array;
    if (variation == Variation::any) continue;
    const auto kind = variation == Variation::constant ? FormStep::Kind::with_constant : FormStep::Kind::spread;
    column_steps_.push_back({kind, Opcode::copy, points_, outputs[i], from, 0, 0});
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
                offset(c), step.detail},
               result.array.is_shared);
    }
  }
}

void FormSteps::add_collection(int from, int to) {
  column_steps_.push_back({FormStep::Kind::collect, Opcode::copy, points_, to, from, 0, 0});
}

}  // namespace infem::cpu
