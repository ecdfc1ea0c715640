// The canonical form of sums, products and powers.
#include <algorithm>
#include <cmath>

#include "form/node.hpp"

namespace infem::form {
namespace {

/// A longer sum or product stays one operand of the next, so that building it term by term takes linear time.
constexpr std::size_t max_opened_operands = 32;
/// Of a factor in a product. Higher powers are nodes of their own.
constexpr double max_whole_exponent = 64;
/// (a / b)^n becomes a^n / b^n only up to here, since either part may overflow where the whole does not.
constexpr double max_distributed_exponent = 4;
/// A constant this many times the weight of every term makes a shift.
constexpr double shift_ratio = 1024;

bool is_multiple(const Node& node) {
  return node.operation == Operation::sum && node.number == 0 && node.operands.size() == 1;
}

bool is_power_of_two(double number) {
  int exponent = 0;
  return std::abs(std::frexp(number, &exponent)) == 0.5;
}

/// A sum joins the one around it only if its weight scales its terms without round-off.
bool opens_in_sum(const Operand& term) {
  const Node& node = term.value.node();
  return node.operation == Operation::sum && node.operands.size() <= max_opened_operands &&
         is_power_of_two(term.weight) && !is_shift(term.value);
}

bool opens_in_product(const Operand& factor) {
  const Node& node = factor.value.node();
  return node.operation == Operation::product && node.operands.size() <= max_opened_operands &&
         std::abs(factor.weight) <= max_distributed_exponent &&
         std::ranges::all_of(node.operands, [&factor](const Operand& inner) {
           return std::abs(inner.weight * factor.weight) <= max_whole_exponent;
         });
}

/// Replaces each operand that `opens` by its own operands. Returns the weighted sum of their `number`s.
double open_nested(std::vector<Operand>& operands, bool (*opens)(const Operand&)) {
  if (std::ranges::none_of(operands, opens)) return 0;
  double constant = 0;
  std::vector<Operand> opened;
  for (const Operand& operand : operands) {
    if (!opens(operand)) {
      opened.push_back(operand);
      continue;
    }
    const Node& node = operand.value.node();
    constant += operand.weight * node.number;
    for (const Operand& inner : node.operands) opened.push_back({inner.value, inner.weight * operand.weight});
  }
  collect(opened);
  operands = std::move(opened);
  return constant;
}

}  // namespace

Operand split_factor(const Expr& a) {
  if (const auto number = a.number()) return {1, *number};
  return is_multiple(a.node()) ? a.node().operands.front() : Operand{a, 1};
}

bool is_shift(const Expr& a) {
  const Node& node = a.node();
  return node.operation == Operation::sum && std::ranges::all_of(node.operands, [&node](const Operand& term) {
           return std::abs(node.number) > shift_ratio * std::abs(term.weight);
         });
}

Expr make_sum(double constant, std::vector<Operand> terms) {
  for (Operand& term : terms) {
    if (const auto number = term.value.number()) {
      constant += std::exchange(term.weight, 0) * *number;
    } else if (is_multiple(term.value.node())) {
      const Operand inner = term.value.node().operands.front();
      term = {inner.value, inner.weight * term.weight};
    }
  }
  collect(terms);
  // A mere multiple of a sum stays whole, so that a product can pull the number out.
  if (terms.size() > 1 || constant != 0) constant += open_nested(terms, opens_in_sum);
  if (terms.empty()) return constant;
  if (constant == 0 && terms.size() == 1 && terms.front().weight == 1) return terms.front().value;
  return intern({.operation = Operation::sum, .number = constant, .operands = std::move(terms)});
}

Expr make_product(std::vector<Operand> factors) {
  double numerator = 1;
  double denominator = 1;
  for (Operand& factor : factors) {
    const bool is_number = factor.value.number().has_value();
    if (!is_number && std::abs(factor.weight) > max_distributed_exponent) continue;
    const Operand parts = split_factor(factor.value);
    (factor.weight > 0 ? numerator : denominator) *= std::pow(parts.weight, std::abs(factor.weight));
    factor = {parts.value, is_number ? 0 : factor.weight};
  }
  collect(factors);
  open_nested(factors, opens_in_product);
  const double coefficient = numerator / denominator;
  if (factors.empty() || coefficient == 0) return coefficient;
  Expr rest = factors.size() == 1 && factors.front().weight == 1
                  ? factors.front().value
                  : intern({.operation = Operation::product, .operands = std::move(factors)});
  if (coefficient == 1) return rest;
  return make_sum(0, {{rest, coefficient}});
}

Expr operator+(const Expr& a, const Expr& b) { return make_sum(0, {{a, 1}, {b, 1}}); }
Expr operator-(const Expr& a, const Expr& b) { return make_sum(0, {{a, 1}, {b, -1}}); }
Expr operator-(const Expr& a) { return make_sum(0, {{a, -1}}); }
Expr operator*(const Expr& a, const Expr& b) { return make_product({{a, 1}, {b, 1}}); }
Expr operator/(const Expr& a, const Expr& b) { return make_product({{a, 1}, {b, -1}}); }

Expr pow(const Expr& base, const Expr& exponent) {
  if (base.number() == 1.0) return 1;
  if (const auto p = exponent.number()) {
    if (const auto number = base.number()) return std::pow(*number, *p);
    if (*p == std::round(*p) && std::abs(*p) <= max_whole_exponent) return make_product({{base, *p}});
    if (*p == 0.5) return sqrt(base);
    // As a division, a negative half power can share its root and its reciprocal.
    if (*p < 0 && *p - std::floor(*p) == 0.5) return 1 / pow(base, -*p);
  }
  return intern({.operation = Operation::power, .operands = {{base}, {exponent}}});
}

}  // namespace infem::form
