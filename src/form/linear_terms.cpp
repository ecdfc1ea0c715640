#include <algorithm>
#include <cmath>
#include <map>

#include "form/expander.hpp"
#include "form/structure.hpp"

namespace infem::form {
namespace {

/// The factors of one atom in each expression.
using Column = std::vector<double>;

/// The number that takes `from` to `to`, up to round-off, if there is one. `from` is not zero.
std::optional<double> proportion(const Column& from, const Column& to) {
  constexpr double tolerance = 4e-15;
  const auto pivot = std::ranges::find_if(from, [](double factor) { return factor != 0; });
  const double ratio = to[pivot - from.begin()] / *pivot;
  const auto matches = [ratio](double a, double b) { return std::abs(ratio * a - b) <= tolerance * std::abs(b); };
  return std::ranges::equal(from, to, matches) ? std::optional(ratio) : std::nullopt;
}

std::vector<Term> whole_term(const Expr& expression) {
  if (expression.is_zero()) return {};
  const auto [atom, factor] = split_factor(expression);
  return {{factor, atom}};
}

Combinations combine(std::span<const Expr> expressions, std::vector<Term> (*terms_of)(const Expr&)) {
  std::map<Expr, Column, decltype(&precedes)> columns(precedes);
  for (std::size_t row = 0; row < expressions.size(); ++row) {
    for (const Term& term : terms_of(expressions[row])) {
      columns.try_emplace(term.atom, expressions.size()).first->second[row] = term.factor;
    }
  }
  Combinations result{{}, std::vector<std::vector<double>>(expressions.size())};
  while (!columns.empty()) {
    const auto first = columns.extract(columns.begin());
    Expr atom = first.key();
    std::erase_if(columns, [&](const auto& other) {
      const auto ratio = proportion(first.mapped(), other.second);
      if (ratio) atom = atom + *ratio * other.first;
      return ratio.has_value();
    });
    result.atoms.push_back(atom);
    for (std::size_t row = 0; row < expressions.size(); ++row) result.factors[row].push_back(first.mapped()[row]);
  }
  return result;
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
  Combinations whole = combine(expressions, whole_term);
  Combinations expanded = combine(expressions, linear_terms);
  return expanded.atoms.size() < whole.atoms.size() ? std::move(expanded) : std::move(whole);
}

}  // namespace infem::form
