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
    const auto [is_negated, term] = program.without_sign(terms[index]);
    Side& side = is_negated ? subtracted : added;
    (has_one_use[index] && program.values[term].opcode == Opcode::multiply ? side.products : side.others)
        .push_back(term);
  }
  if (subtracted.empty()) return chain_terms(program, added.others, added.products);
  const int subtrahend = chain_terms(program, subtracted.others, subtracted.products);
  if (added.empty()) return program.emit(Opcode::negate, {subtrahend});
  return program.emit(Opcode::subtract, {chain_terms(program, added.others, added.products), subtrahend});
}

/// For each `outer` instruction with an operand that has no other use and that `absorb(operand, other operand)` can
/// take in, puts the instruction that `absorb` gives in its place.
template <class Absorb>
void fuse(Program& program, Opcode outer, const Absorb& absorb) {
  const std::vector<int> uses = program.use_counts();
  for (Program::Value& value : program.values) {
    for (const int side : {1, 0}) {
      if (value.opcode != outer || uses[value.operands[side]] != 1) continue;
      if (auto fused = absorb(program.values[value.operands[side]], value.operands[1 - side]))
        value = std::move(*fused);
    }
  }
}

void fuse_instructions(Program& program) {
  using Fused = std::optional<Program::Value>;
  // Once pairs are shared, a reciprocal may serve a single product after all.
  fuse(program, Opcode::multiply, [one = program.leaf(1)](const Program::Value& factor, int other) -> Fused {
    if (factor.opcode != Opcode::divide || factor.operands[0] != one) return std::nullopt;
    return Program::Value{Opcode::divide, {other, factor.operands[1]}, std::nullopt};
  });
  fuse(program, Opcode::add, [](const Program::Value& term, int other) -> Fused {
    if (term.opcode != Opcode::multiply) return std::nullopt;
    return Program::Value{Opcode::multiply_add, {term.operands[0], term.operands[1], other}, std::nullopt};
  });
}

}  // namespace

Program binarize(const Program& program) {
  const std::vector<int> uses = program.use_counts();
  Program binary = program.rewrite([&uses](Program& result, const Program::Value& value, std::vector<int> operands) {
    if (value.opcode == Opcode::multiply) return chain(result, Opcode::multiply, operands);
    if (value.opcode != Opcode::add) return result.emit(value.opcode, std::move(operands));
    std::vector<bool> has_one_use(operands.size());
    std::transform(value.operands.begin(), value.operands.end(), has_one_use.begin(),
                   [&uses](int term) { return uses[term] == 1; });
    return signed_sum(result, operands, has_one_use);
  });
  fuse_instructions(binary);
  return binary;
}

}  // namespace infem::form
