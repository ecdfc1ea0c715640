#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "form/expression.hpp"

// The graph behind Expr, for the algorithms of this layer.
namespace infem::form {

enum class Operation : std::uint8_t {
  number,
  symbol,
  sum,      ///< `number` plus each operand times its weight; a multiple of one operand is a sum too
  product,  ///< of each operand to the power of its weight, a small whole number
  power,    ///< any other power
  exp,
  log,
  sqrt,
  sin,
  cos,
  tanh,
  abs,
  min,
  max,
  less,
  less_equal,
  where,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  erf,
  log1p,
  expm1,
  floor,
  atan2,
  curve,     ///< a leaf without a value, to which a Curve is attached
  look_up,   ///< the derivative of order `number` of the curve, which is the second operand, at the first
  equation,  ///< a leaf without a value, to which an Equation is attached
  root,      ///< the component `number` of the solution; see form/equation.hpp
};

/// What a leaf holds beyond a number or a symbol. It is hash-consed by its content, with the leaf.
class Attachment {
 public:
  virtual ~Attachment() = default;
  [[nodiscard]] virtual std::uint64_t hash() const = 0;
  /// `other` has the same type.
  [[nodiscard]] virtual bool equals(const Attachment& other) const = 0;
};

struct Operand {
  Expr value;
  double weight = 1;
};

struct Node {
  Operation operation = Operation::number;
  double number = 0;
  Symbol symbol{};
  std::vector<Operand> operands{};  ///< of a commutative operation: distinct, and sorted by `precedes`
  std::shared_ptr<const Attachment> attachment{};

  // Set by `intern`.
  std::uint64_t hash = 0;     ///< of the structure alone, so the same in every process
  bool is_finite = true;      ///< no infinity or NaN is among the numbers in or below this node
  bool is_condition = false;  ///< the value is known to be 0 or 1

  [[nodiscard]] const Expr& operand(std::size_t index) const { return operands[index].value; }
};

/// The one live node with this structure, which is taken as it is. Thread-safe.
Expr intern(Node node);

/// A total order that depends on the structure alone: never on addresses, or on what else has been built.
bool precedes(const Expr& a, const Expr& b);
/// Sorts by `precedes`, adds the weights of equal operands and drops those of weight zero.
void collect(std::vector<Operand>& operands);

// These simplify, like the functions in form/expression.hpp.
Expr make_sum(double constant, std::vector<Operand> terms);
Expr make_product(std::vector<Operand> factors);
/// The operation of `node` on other operands.
Expr rebuild(const Node& node, std::vector<Operand> operands);

/// `a` as a number times the rest, which is 1 if `a` is a number.
Operand split_factor(const Expr& a);
/// Whether `a` is like x - 5000000: a change of origin, which is exact as it stands and loses digits if it is opened.
bool is_shift(const Expr& a);

/// The first component of the solution that `root` is a component of, which stands for the whole solve.
Expr first_root(const Node& root);

/// Replaces each key of `images` in the expressions, all at once.
std::vector<Expr> replace(std::span<const Expr> expressions, std::unordered_map<Expr, Expr> images);

std::vector<Expr> operands_of(const Expr& a);
/// Every subexpression once, each after its operands.
std::vector<Expr> subexpressions(std::span<const Expr> roots);

/// While one lives, its thread may build only so many nodes and operands; `intern` throws InputError beyond that.
class NodeBudget {
 public:
  explicit NodeBudget(std::int64_t size);
  ~NodeBudget();
  NodeBudget(const NodeBudget&) = delete;
  NodeBudget& operator=(const NodeBudget&) = delete;

 private:
  std::int64_t outer_;
};

/// In the whole process.
std::size_t live_node_count();

}  // namespace infem::form

template <>
struct std::hash<infem::form::Expr> {
  std::size_t operator()(const infem::form::Expr& a) const noexcept { return a.node().hash; }
};
