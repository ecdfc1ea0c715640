#include "form/structure.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "form/post_order.hpp"

namespace infem::form {
namespace {

/// Distinct atoms with their factors, as `collect` leaves them.
using Polynomial = std::vector<Operand>;

/// Multiplies expressions out. A part that would grow beyond the bound stays an atom.
class Expander {
 public:
  enum class Purpose : std::uint8_t {
    evaluation,  ///< the terms are computed and added, so they must not cancel or undo a select
    comparison,  ///< only the algebra matters
  };
  explicit Expander(Purpose purpose) : purpose_(purpose), max_terms_(purpose == Purpose::evaluation ? 16 : 256) {}

  const Polynomial& operator()(const Expr& expression) {
    const auto unexpanded_operands = [this](const Expr& a) {
      return expansions_.contains(a) || !looks_inside(a) ? std::vector<Expr>() : operands_of(a);
    };
    for (const Expr& part : post_order(std::vector{expression}, unexpanded_operands)) {
      if (!expansions_.contains(part)) expansions_.emplace(part, expand(part, part == expression));
    }
    return expansions_.at(expression);
  }

 private:
  static bool looks_inside(const Expr& a) {
    const Operation operation = a.node().operation;
    return (operation == Operation::sum && !is_shift(a)) || operation == Operation::product ||
           operation == Operation::where;
  }

  static Polynomial times(const Polynomial& a, const Polynomial& b) {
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

  static bool has_one_sign(const Polynomial& a) {
    return std::ranges::all_of(a, [&a](const Operand& term) { return (term.weight > 0) == (a.front().weight > 0); });
  }

  [[nodiscard]] Polynomial expand(const Expr& a, bool is_root) const {
    const Node& node = a.node();
    Polynomial terms = !looks_inside(a)                       ? Polynomial{split_factor(a)}
                       : node.operation == Operation::sum     ? expand_sum(node)
                       : node.operation == Operation::product ? expand_product(node)
                                                              : expand_where(a);
    collect(terms);
    return terms.size() <= max_terms_ || is_root ? terms : Polynomial{split_factor(a)};
  }

  [[nodiscard]] Polynomial expand_sum(const Node& sum) const {
    Polynomial terms{{1, sum.number}};
    for (const auto& [operand, weight] : sum.operands) {
      for (const Operand& term : expansions_.at(operand)) terms.push_back({term.value, term.weight * weight});
    }
    return terms;
  }

  [[nodiscard]] Polynomial expand_product(const Node& product) const {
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

  [[nodiscard]] Polynomial expand_where(const Expr& a) const {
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

  Purpose purpose_;
  std::size_t max_terms_;
  std::unordered_map<Expr, Polynomial> expansions_;
};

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

std::vector<Term> linear_terms(const Expr& expression) {
  const auto [rest, factor] = split_factor(expression);
  std::vector<Term> terms;
  if (factor == 0) return terms;
  Expander expand(Expander::Purpose::evaluation);
  for (const Operand& term : expand(rest)) terms.push_back({factor * term.weight, term.value});
  return terms;
}

}  // namespace infem::form
