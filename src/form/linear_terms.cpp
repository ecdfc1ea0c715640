#include <algorithm>
#include <cmath>
#include <map>

#include "form/expander.hpp"
#include "form/structure.hpp"

namespace infem::form {
namespace {

/// The expressions that hold one atom, and its factors in them.
struct Column {
  std::vector<std::size_t> rows;
  std::vector<double> factors;
};

/// Atoms whose columns are multiples of the first one's.
struct Group {
  Column column;
  std::vector<Operand> atoms;
};

/// The number that takes `from` to `to`, up to round-off, if there is one.
std::optional<double> proportion(const std::vector<double>& from, const std::vector<double>& to) {
  constexpr double tolerance = 4e-15;
  const double ratio = to.front() / from.front();
  const auto matches = [ratio](double a, double b) { return std::abs(ratio * a - b) <= tolerance * std::abs(b); };
  return std::ranges::equal(from, to, matches) ? std::optional(ratio) : std::nullopt;
}

std::vector<Term> whole_term(const Expr& expression) {
  if (expression.is_zero()) return {};
  const auto [atom, factor] = split_factor(expression);
  return {{factor, atom}};
}

std::vector<Group> group_atoms(std::span<const Expr> expressions, std::vector<Term> (*terms_of)(const Expr&)) {
  std::map<Expr, Column, decltype(&precedes)> columns(precedes);
  for (std::size_t row = 0; row < expressions.size(); ++row) {
    for (const Term& term : terms_of(expressions[row])) {
      Column& column = columns[term.atom];
      column.rows.push_back(row);
      column.factors.push_back(term.factor);
    }
  }
  std::vector<Group> groups;
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> by_rows;
  for (const auto& [atom, column] : columns) {
    std::vector<std::size_t>& candidates = by_rows[column.rows];
    std::optional<double> ratio;
    const auto found = std::ranges::find_if(candidates, [&](std::size_t group) {
      return (ratio = proportion(groups[group].column.factors, column.factors)).has_value();
    });
    if (ratio) {
      groups[*found].atoms.push_back({atom, *ratio});
    } else {
      candidates.push_back(groups.size());
      groups.push_back({column, {{atom, 1}}});
    }
  }
  return groups;
}

}  // namespace

std::vector<Term> linear_terms(const Expr& expression) {
  const auto [rest, factor] = split_factor(expression);
  Expander expand(Expander::Purpose::evaluation);
  std::vector<Term> terms;
  for (const auto& [atom, weight] : expand(rest)) {
    if (factor * weight != 0) terms.push_back({factor * weight, atom});
  }
  return terms;
}

Combinations linear_combinations(std::span<const Expr> expressions) {
  const std::vector<Group> whole = group_atoms(expressions, whole_term),
                           expanded = group_atoms(expressions, linear_terms);
  const std::vector<Group>& groups = expanded.size() < whole.size() ? expanded : whole;
  Combinations result{{}, std::vector(expressions.size(), std::vector(groups.size(), 0.0))};
  for (const auto& [column, atoms] : groups) {
    for (std::size_t i = 0; i < column.rows.size(); ++i)
      result.factors[column.rows[i]][result.atoms.size()] = column.factors[i];
    result.atoms.push_back(make_sum(0, atoms));
  }
  return result;
}

}  // namespace infem::form
