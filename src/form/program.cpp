#include "form/program.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "form/post_order.hpp"

namespace infem::form {

int Program::leaf(const Expr& number_or_symbol) {
  const auto [entry, is_new] = leaves_.try_emplace(number_or_symbol, static_cast<int>(values.size()));
  if (is_new) values.push_back({Opcode::copy, {}, number_or_symbol});
  return entry->second;
}

int Program::emit(Opcode opcode, std::vector<int> operands) {
  if (opcode == Opcode::add || opcode == Opcode::multiply) {
    if (operands.size() == 1) return operands.front();
    std::ranges::sort(operands);
  }
  auto hash = static_cast<std::uint64_t>(opcode);
  for (const int operand : operands) hash = random_key(hash, operand);
  for (auto [entry, end] = computed_.equal_range(hash); entry != end; ++entry) {
    if (values[entry->second].opcode == opcode && values[entry->second].operands == operands) return entry->second;
  }
  values.push_back({opcode, std::move(operands), std::nullopt});
  return computed_.emplace(hash, static_cast<int>(values.size()) - 1)->second;
}

std::vector<int> Program::live_values() const {
  return post_order(outputs, [this](int value) { return values[value].operands; }, SeenIndices(values.size()));
}

std::vector<int> Program::use_counts() const {
  std::vector<int> counts(values.size());
  for (const int output : outputs) ++counts[output];
  for (const int value : live_values()) {
    for (const int operand : values[value].operands) ++counts[operand];
  }
  return counts;
}

std::pair<bool, int> Program::without_sign(int value) const {
  const bool is_negation = values[value].opcode == Opcode::negate;
  return {is_negation, is_negation ? values[value].operands.front() : value};
}

Program Program::rewrite(const Rule& rule) const {
  Program result;
  std::vector<int> images(values.size());
  for (const int index : live_values()) {
    const Value& value = values[index];
    std::vector<int> operands = value.operands;
    for (int& operand : operands) operand = images[operand];
    images[index] = value.leaf ? result.leaf(*value.leaf) : rule(result, value, std::move(operands));
  }
  for (const int output : outputs) result.outputs.push_back(images[output]);
  return result;
}

}  // namespace infem::form
