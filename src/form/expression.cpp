// Leaves and conditions. Sums, products and powers are in arithmetic.cpp, and functions in elementary.cpp.
#include "form/expression.hpp"

#include <algorithm>
#include <cmath>

#include "form/curve.hpp"
#include "form/elementary.hpp"
#include "form/equation.hpp"
#include "form/node.hpp"

namespace infem::form {
namespace {

Expr extremum(Operation operation, const Expr& a, const Expr& b) {
  if (a == b) return a;
  const auto& [first, second] = std::minmax(a, b, precedes);
  // A number sorts first, and decides `and` and `or` of conditions.
  const auto left = first.number();
  const auto right = second.number();
  const bool is_min = operation == Operation::min;
  if (left && right) return is_min ? std::min(*left, *right) : std::max(*left, *right);
  if (left && first.node().is_condition && second.node().is_condition) return (*left == 0) == is_min ? first : second;
  return intern({.operation = operation, .operands = {{first}, {second}}});
}

Expr comparison(Operation operation, const Expr& a, const Expr& b) {
  const auto left = a.number();
  const auto right = b.number();
  if (left && right) return (operation == Operation::less ? *left < *right : *left <= *right) ? 1 : 0;
  return intern({.operation = operation, .operands = {{a}, {b}}});
}

Expr truth(const Expr& a) { return where(a, 1, 0); }

}  // namespace

Expr::Expr(double number) : Expr(intern({.number = number})) {}
Expr::Expr(const Symbol& symbol) : Expr(intern({.operation = Operation::symbol, .symbol = symbol})) {}

std::optional<double> Expr::number() const {
  return node_->operation == Operation::number ? std::optional(node_->number) : std::nullopt;
}

Expr coordinate(int axis) { return Expr(Symbol{Symbol::Kind::coordinate, "", axis}); }

Expr field(const std::string& name, int component, int derivative) {
  return Expr(Symbol{Symbol::Kind::field, name, component, derivative});
}

Expr min(const Expr& a, const Expr& b) { return extremum(Operation::min, a, b); }
Expr max(const Expr& a, const Expr& b) { return extremum(Operation::max, a, b); }

Expr less(const Expr& a, const Expr& b) { return comparison(Operation::less, a, b); }
Expr less_equal(const Expr& a, const Expr& b) { return comparison(Operation::less_equal, a, b); }
Expr logical_and(const Expr& a, const Expr& b) { return min(truth(a), truth(b)); }
Expr logical_or(const Expr& a, const Expr& b) { return max(truth(a), truth(b)); }

Expr where(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  if (const auto number = condition.number()) return *number != 0 ? if_true : if_false;
  if (if_true == if_false) return if_true;
  const Node& test = condition.node();
  if (test.operation == Operation::where && test.operand(1).number() && test.operand(2).number()) {
    // The condition only restates or negates another.
    return where(test.operand(0), where(test.operand(1), if_true, if_false), where(test.operand(2), if_true, if_false));
  }
  if (test.is_condition && if_true.number() == 1.0 && if_false.is_zero()) return condition;
  return intern({.operation = Operation::where, .operands = {{condition}, {if_true}, {if_false}}});
}

Expr rebuild(const Node& node, std::vector<Operand> operands) {
  const auto at = [&operands](std::size_t index) -> const Expr& { return operands[index].value; };
  switch (node.operation) {
    case Operation::number:
    case Operation::symbol:
    case Operation::curve:
    case Operation::equation:
      return intern(node);
    case Operation::sum:
      return make_sum(node.number, std::move(operands));
    case Operation::product:
      return make_product(std::move(operands));
    case Operation::power:
      return pow(at(0), at(1));
    case Operation::atan2:
      return atan2(at(0), at(1));
    case Operation::look_up:
      return look_up(at(1), at(0), static_cast<int>(node.number));
    case Operation::root:
      return make_root(static_cast<int>(node.number), std::move(operands));
    case Operation::min:
    case Operation::max:
      return extremum(node.operation, at(0), at(1));
    case Operation::less:
    case Operation::less_equal:
      return comparison(node.operation, at(0), at(1));
    case Operation::where:
      return where(at(0), at(1), at(2));
    default:
      return (*find_elementary(node.operation))(at(0));
  }
}

}  // namespace infem::form
