#include "form/structure.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "form/calculus.hpp"
#include "form/expander.hpp"
#include "form/node.hpp"

namespace infem::form {
namespace {

bool equal_but_for_round_off(const Polynomial& a, const Polynomial& b) {
  constexpr double tolerance = 1e-13;
  return std::ranges::equal(a, b, [](const Operand& left, const Operand& right) {
    return left.value == right.value && std::abs(left.weight - right.weight) <= tolerance * std::abs(left.weight);
  });
}

constexpr int nonlinear = 2;

/// The degree of an inner node as a polynomial in a field, from those of its operands: 0, 1 or `nonlinear`.
int degree(const Node& node, const std::unordered_map<Expr, int>& degrees) {
  int highest = 0;
  int total = 0;
  for (const Operand& operand : node.operands) {
    const int own = degrees.at(operand.value);
    highest = std::max(highest, own);
    total += operand.weight == 1 ? own : nonlinear * own;
  }
  if (highest == 0 || node.operation == Operation::sum) return highest;
  if (node.operation == Operation::product) return std::min(total, nonlinear);
  return node.operation == Operation::where && degrees.at(node.operand(0)) == 0 ? highest : nonlinear;
}

/// The symbols of the field `name` for each component and derivative that either of two fields has in `expression`.
std::vector<Symbol> paired_symbols(const Expr& expression, const std::string& name, const std::string& other) {
  std::set<Symbol> paired;
  for (Symbol symbol : symbols({&expression, 1})) {
    if (!symbol.is_of_field(name) && !symbol.is_of_field(other)) continue;
    symbol.name = name;
    paired.insert(symbol);
  }
  return {paired.begin(), paired.end()};
}

}  // namespace

bool is_affine_in(const Expr& expression, const std::string& field) {
  std::unordered_map<Expr, int> degrees;
  for (const Expr& part : subexpressions({&expression, 1})) {
    const Node& node = part.node();
    const bool is_field = node.operation == Operation::symbol && node.symbol.is_of_field(field);
    degrees.emplace(part, is_field ? 1 : degree(node, degrees));
  }
  return degrees.at(expression) < nonlinear;
}

bool is_linear_in(const Expr& expression, const std::string& field) {
  const auto zero = [&field](const Symbol& symbol) {
    return symbol.is_of_field(field) ? std::optional<Expr>(0) : std::nullopt;
  };
  return is_affine_in(expression, field) && substitute(expression, zero).is_zero();
}

Expr only_of(const Expr& expression, const std::string& kept, std::span<const std::string> fields) {
  return substitute(expression, [&](const Symbol& symbol) {
    const bool is_other =
        symbol.kind == Symbol::Kind::field && symbol.name != kept && std::ranges::count(fields, symbol.name) > 0;
    return is_other ? std::optional<Expr>(0) : std::nullopt;
  });
}

Expr as_one_field(const Expr& expression, std::span<const std::string> fields, const std::string& name) {
  return substitute(expression, [&](const Symbol& symbol) -> std::optional<Expr> {
    const auto found = std::ranges::find(fields, symbol.name);
    if (symbol.kind != Symbol::Kind::field || found == fields.end()) return std::nullopt;
    Symbol merged = symbol.of_field(name);
    merged.component = static_cast<int>(symbol.component * std::ssize(fields) + (found - fields.begin()));
    return Expr(merged);
  });
}

bool is_symmetric(const Expr& bilinear, const std::string& trial, const std::string& test) {
  if (!is_linear_in(bilinear, trial) || !is_linear_in(bilinear, test)) return false;
  const std::vector<Symbol> trial_symbols = paired_symbols(bilinear, trial, test);
  std::vector<std::vector<Expr>> matrix;
  for (const Expr& row : partial_derivatives(bilinear, paired_symbols(bilinear, test, trial))) {
    matrix.push_back(partial_derivatives(row, trial_symbols));
  }
  Expander expand(Expander::Purpose::comparison);
  for (std::size_t row = 0; row < matrix.size(); ++row) {
    for (std::size_t column = 0; column < row; ++column) {
      const Expr& below = matrix[row][column];
      const Expr& above = matrix[column][row];
      if (below != above && !equal_but_for_round_off(expand(below), expand(above))) return false;
    }
  }
  return true;
}

}  // namespace infem::form
