#include "form/program.hpp"

#include <algorithm>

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
  const auto [entry, is_new] = computed_.try_emplace({opcode, operands}, static_cast<int>(values.size()));
  if (is_new) values.push_back({opcode, std::move(operands), std::nullopt});
  return entry->second;
}

std::vector<int> Program::live_values() const {
  return post_order(outputs, [this](int value) { return values[value].operands; });
}

std::vector<int> Program::use_counts() const {
  std::vector<int> counts(values.size());
  for (const int output : outputs) ++counts[output];
  for (const int value : live_values()) {
    for (const int operand : values[value].operands) ++counts[operand];
  }
  return counts;
}

}  // namespace infem::form
