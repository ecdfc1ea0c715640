#include "operators/point_matrix.hpp"

#include <utility>

#include "form/calculus.hpp"
#include "form/structure.hpp"

namespace infem {

PointMatrix point_matrix(const form::Expr& density, const std::vector<form::Symbol>& trial,
                         const std::vector<form::Symbol>& test, bool symmetric) {
  std::vector<form::Expr> entries;
  std::vector<std::pair<int, int>> places;
  const std::vector<form::Expr> rows = form::partial_derivatives(density, test);
  for (int row = 0; std::cmp_less(row, rows.size()); ++row) {
    const std::vector<form::Expr> columns = form::partial_derivatives(rows[row], trial);
    for (int column = symmetric ? row : 0; std::cmp_less(column, columns.size()); ++column) {
      if (columns[column].is_zero()) continue;
      entries.push_back(columns[column]);
      places.emplace_back(row, column);
    }
  }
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
