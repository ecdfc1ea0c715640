#include "form/expander.hpp"

#include <algorithm>
#include <cmath>

#include "form/post_order.hpp"

namespace infem::form {
namespace {

bool looks_inside(const Expr& a) {
  const Operation operation = a.node().operation;
  return (operation == Operation::sum && !is_shift(a)) || operation == Operation::product ||
         operation == Operation::where;
}

Polynomial times(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const Operand& left : a) {
    for (const Operand& right : b) {
      const Operand term = split_factor(left.value * right.value);
      result.push_back({term.value, term.weight * left.weight * right.weight});
    }
  }
  collect(result);
  return result;
}

bool has_one_sign(const Polynomial& a) {
  return std::ranges::all_of(a, [&a](const Operand& term) { return (term.weight > 0) == (a.front().weight > 0); });
}

}  // namespace

const Polynomial& Expander::operator()(const Expr& expression) {
  const auto unexpanded_operands = [this](const Expr& a) {
    return expansions_.contains(a) || !looks_inside(a) ? std::vector<Expr>() : operands_of(a);
  };
  for (const Expr& part : post_order(std::vector{expression}, unexpanded_operands)) {
    if (!expansions_.contains(part)) expansions_.emplace(part, expand(part, part == expression));
  }
  return expansions_.at(expression);
}

Polynomial Expander::expand(const Expr& a, bool is_root) const {
  const Node& node = a.node();
  Polynomial terms;
  if (!looks_inside(a)) {
    terms = {split_factor(a)};
  } else if (node.operation == Operation::sum) {
    terms = expand_sum(node);
  } else if (node.operation == Operation::product) {
    terms = expand_product(node);
  } else {
    terms = expand_where(a);
  }
  collect(terms);
  return terms.size() <= max_terms_ || is_root ? terms : Polynomial{split_factor(a)};
}

Polynomial Expander::expand_sum(const Node& sum) const {
  Polynomial terms{{1, sum.number}};
  for (const auto& [operand, weight] : sum.operands) {
    for (const Operand& term : expansions_.at(operand)) terms.push_back({term.value, term.weight * weight});
  }
  return terms;
}

Polynomial Expander::expand_product(const Node& product) const {
  Polynomial terms{{1, 1}};
  for (const auto& [operand, exponent] : product.operands) {
    const Polynomial& factor = expansions_.at(operand);
    const bool is_harmless = purpose_ == Purpose::comparison || (exponent == 1 && has_one_sign(factor));
    const double size = static_cast<double>(terms.size()) * std::pow(factor.size(), exponent);
    if (exponent > 0 && is_harmless && size <= static_cast<double>(max_terms_)) {
      for (int count = 0; count < static_cast<int>(exponent); ++count) terms = times(terms, factor);
    } else {
      terms = times(terms, {split_factor(pow(operand, exponent))});
    }
  }
  return terms;
}

Polynomial Expander::expand_where(const Expr& a) const {
  const Node& node = a.node();
  const Expr& condition = node.operand(0);
  const Polynomial& if_true = expansions_.at(node.operand(1));
  const Polynomial& if_false = expansions_.at(node.operand(2));
  if (purpose_ == Purpose::comparison) {
    const Expr holds = where(condition, 1, 0);
    Polynomial terms = times({{holds, 1}}, if_true);
    std::ranges::copy(times({{1, 1}, {holds, -1}}, if_false), std::back_inserter(terms));
    return terms;
  }
  // Splitting two live branches would double the atoms.
  if (!if_true.empty() && !if_false.empty()) return {{a, 1}};
  Polynomial terms;
  for (const Operand& term : if_true) terms.push_back({where(condition, term.value, 0), term.weight});
  for (const Operand& term : if_false) terms.push_back({where(condition, 0, term.value), term.weight});
  return terms;
}

}  // namespace infem::form
