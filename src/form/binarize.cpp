#include <algorithm>

#include "form/program.hpp"

namespace infem::form {
namespace {

/// Combines `operands` from left to right.
int chain(Program& program, Opcode opcode, std::span<const int> operands) {
  int result = operands.front();
  for (const int operand : operands.subspan(1)) result = program.emit(opcode, {result, operand});
  return result;
}

/// Products come last, since the first term of a chain cannot be fused.
int chain_terms(Program& program, std::vector<int> terms, const std::vector<int>& products) {
  terms.insert(terms.end(), products.begin(), products.end());
  return chain(program, Opcode::add, terms);
}

/// The added and the subtracted terms make a chain each, so that one subtraction serves and the rest can be fused.
/// `has_one_use` tells, for each term, whether nothing else needs it.
int signed_sum(Program& program, const std::vector<int>& terms, const std::vector<bool>& has_one_use) {
  struct Side {
    std::vector<int> others, products;
    [[nodiscard]] bool empty() const { return others.empty() && products.empty(); }
  };
  Side added;
  Side subtracted;
  for (std::size_t index = 0; index < terms.size(); ++index) {
    const bool is_negated = program.values[terms[index]].opcode == Opcode::negate;
    const int term = is_negated ? program.values[terms[index]].operands.front() : terms[index];
    Side& side = is_negated ? subtracted : added;
    (has_one_use[index] && program.values[term].opcode == Opcode::multiply ? side.products : side.others)
        .push_back(term);
  }
  if (subtracted.empty()) return chain_terms(program, added.others, added.products);
  const int subtrahend = chain_terms(program, subtracted.others, subtracted.products);
  if (added.empty()) return program.emit(Opcode::negate, {subtrahend});
  return program.emit(Opcode::subtract, {chain_terms(program, added.others, added.products), subtrahend});
}

void fuse_multiply_add(Program& program) {
  const std::vector<int> uses = program.use_counts();
  const auto is_fusable = [&](int term) { return uses[term] == 1 && program.values[term].opcode == Opcode::multiply; };
  for (Program::Value& value : program.values) {
    if (value.opcode != Opcode::add) continue;
    if (!is_fusable(value.operands[1])) std::swap(value.operands[0], value.operands[1]);
    if (!is_fusable(value.operands[1])) continue;
    const std::vector<int>& factors = program.values[value.operands[1]].operands;
    value = {Opcode::multiply_add, {factors[0], factors[1], value.operands[0]}, std::nullopt};
  }
}

}  // namespace

Program binarize(const Program& program) {
  const std::vector<int> uses = program.use_counts();
  Program result;
  std::vector<int> images(program.values.size());
  for (const int index : program.live_values()) {
    const Program::Value& value = program.values[index];
    std::vector<int> operands;
    std::vector<bool> has_one_use;
    for (const int operand : value.operands) {
      operands.push_back(images[operand]);
      has_one_use.push_back(uses[operand] == 1);
    }
    if (value.leaf) {
      images[index] = result.leaf(*value.leaf);
    } else if (value.opcode == Opcode::add) {
      images[index] = signed_sum(result, operands, has_one_use);
    } else if (value.opcode == Opcode::multiply) {
      images[index] = chain(result, Opcode::multiply, operands);
    } else {
      images[index] = result.emit(value.opcode, std::move(operands));
    }
  }
  for (const int output : program.outputs) result.outputs.push_back(images[output]);
  fuse_multiply_add(result);
  return result;
}

}  // namespace infem::form
