#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "form/node.hpp"
#include "form/tape.hpp"

// The form between the graph and the tape, and the passes that `compile` runs on it, in their order.
namespace infem::form {

/// Values that are each computed once and named by their index. Equal values have one index.
/// The last operand of `locate` and `fetch` is a curve. Those of a `loop` are the first values of its states, its other
/// variables and its equation, and `copy` takes a loop and the number of one of its states.
class Program {
 public:
  struct Value {
    Opcode opcode;
    std::vector<int> operands;  ///< none for a leaf; any number for add and multiply, until `binarize`
    std::optional<Expr> leaf;   ///< a number, a symbol, a curve or an equation
  };

  int leaf(const Expr& number_or_symbol);
  int emit(Opcode opcode, std::vector<int> operands);
  /// The values that the outputs need, each after its operands, which are visited from left to right.
  [[nodiscard]] std::vector<int> live_values() const;
  /// How often each value is an output or an operand of a live value.
  [[nodiscard]] std::vector<int> use_counts() const;
  /// Whether `value` is a negation, and then its operand; otherwise `value` itself.
  [[nodiscard]] std::pair<bool, int> without_sign(int value) const;

  /// Emits into `result` what stands for `value`, whose operands have become `operands` there.
  using Rule = std::function<int(Program& result, const Value& value, std::vector<int> operands)>;
  /// A new program, from `rule` applied to each live value that is no leaf.
  [[nodiscard]] Program rewrite(const Rule& rule) const;

  std::vector<Value> values;
  std::vector<int> outputs;

 private:
  std::unordered_map<Expr, int> leaves_;
  std::unordered_multimap<std::uint64_t, int> computed_;  // by a hash of the opcode and the operands
};

/// For the `first_root` of each solve, a condition without which no output needs it. `order` is the subexpressions.
std::unordered_map<Expr, Expr> needs_of_solves(std::span<const Expr> outputs, std::span<const Expr> order);
/// Emits a function that has no opcode.
int emit_derived(Program& program, Operation operation, std::span<const int> operands);

/// Turns powers into products and roots, and divisions by a shared divisor into products with its reciprocal.
Program lower(std::span<const Expr> outputs);
/// Turns a b + a c into a (b + c). Empty if no sum has such terms.
std::optional<Program> factor_sums(const Program& program);
/// Computes once each pair of operands that several sums or products have, the most frequent first. It edits
/// values in place, so nothing may be emitted into `program` afterwards.
void share_pairs(Program& program, Opcode opcode);
/// Turns sums and products into chains of instructions, with multiply_add wherever a product has one use.
Program binarize(const Program& program);
/// Orders the instructions so that few values are live, and gives each a slot.
Tape allocate(const Program& program, std::vector<Symbol> inputs);

}  // namespace infem::form
