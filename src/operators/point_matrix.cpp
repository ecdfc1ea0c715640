#include "operators/point_matrix.hpp"

#include <unordered_map>
#include <utility>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "form/structure.hpp"

namespace infem {
namespace {

/// Those that are not zero.
struct Entries {
  std::vector<form::Expr> values;
  std::vector<std::pair<int, int>> places;
};

Entries find_entries(const form::Expr& density, const std::vector<form::Symbol>& trial,
                     const std::vector<form::Symbol>& test, bool symmetric) {
  Entries entries;
  const std::vector<form::Expr> rows = form::partial_derivatives(density, test);
  for (int row = 0; std::cmp_less(row, rows.size()); ++row) {
    const std::vector<form::Expr> columns = form::partial_derivatives(rows[row], trial);
    for (int column = symmetric ? row : 0; std::cmp_less(column, columns.size()); ++column) {
      if (columns[column].is_zero()) continue;
      entries.values.push_back(columns[column]);
      entries.places.emplace_back(row, column);
    }
  }
  return entries;
}

}  // namespace

PointMatrix entrywise_point_matrix(const form::Expr& density, const std::vector<form::Symbol>& trial,
                                   const std::vector<form::Symbol>& test) {
  const auto [entries, places] = find_entries(density, trial, test, false);
  PointMatrix matrix;
  std::unordered_map<form::Expr, int> numbers;
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    const auto [atom, factor] = form::split_factor(entries[entry]);
    const auto [known, is_new] = numbers.try_emplace(atom, matrix.stored.size());
    if (is_new) matrix.stored.push_back(atom);
    matrix.terms.push_back({places[entry].first, places[entry].second, known->second, factor});
  }
  return matrix;
}

PointMatrix point_matrix(const form::Expr& density, const std::vector<form::Symbol>& trial,
                         const std::vector<form::Symbol>& test, bool symmetric) {
  const auto [entries, places] = find_entries(density, trial, test, symmetric);
  const auto [atoms, factors] = form::linear_combinations(entries);
  PointMatrix matrix{atoms, {}};
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    const auto [row, column] = places[entry];
    for (int atom = 0; std::cmp_less(atom, atoms.size()); ++atom) {
      if (factors[entry][atom] == 0) continue;
      matrix.terms.push_back({row, column, atom, factors[entry][atom]});
      if (symmetric && row != column) matrix.terms.push_back({column, row, atom, factors[entry][atom]});
    }
  }
  return matrix;
}

}  // namespace infem
