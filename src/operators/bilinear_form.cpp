#include "operators/bilinear_form.hpp"

#include <utility>

#include "form/calculus.hpp"
#include "form/structure.hpp"

namespace infem {
namespace {

using form::Expr;

/// The matrix at a point, as numbers times as few stored expressions as will do.
struct PointMatrix {
  std::vector<Expr> stored;
  std::vector<BilinearTerm> terms;
};

PointMatrix point_matrix(const Expr& density, const std::vector<form::Symbol>& trial,
                         const std::vector<form::Symbol>& test, bool symmetric) {
  std::vector<Expr> entries;
  std::vector<std::pair<int, int>> places;
  const std::vector<Expr> rows = form::partial_derivatives(density, test);
  const int size = static_cast<int>(rows.size());
  for (int row = 0; row < size; ++row) {
    const std::vector<Expr> columns = form::partial_derivatives(rows[row], trial);
    for (int column = symmetric ? row : 0; column < size; ++column) {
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

}  // namespace

BilinearForm::BilinearForm(const std::vector<Integral>& integrals, const FormSpaces& spaces, const std::string& trial,
                           const std::string& test, std::shared_ptr<const Constraints> constraints)
    : ghosted_(integrals, {trial, test}) {
  const auto& space = spaces.fields.at(test);
  const auto trial_symbols = slot_symbols(trial, space->space());
  const auto test_symbols = slot_symbols(test, space->space());
  std::vector<OperatorPattern::Part> parts;
  bool all_symmetric = true;
  for (const Integral& integral : integrals) {
    const bool symmetric = form::is_symmetric(integral.density, trial, test);
    all_symmetric = all_symmetric && symmetric;
    for (const auto& cells : integral.domain) {
      const Expr density = spaces.geometry->pull_back(integral.density, cells->shape, cells->face);
      PointMatrix matrix = point_matrix(density, trial_symbols, test_symbols, symmetric);
      if (matrix.terms.empty()) continue;
      Quadrature rule = make_quadrature(cells->shape, integral.degree, cells->face);
      coefficients_.emplace_back(matrix.stored, spaces, cells, rule);
      parts.push_back({cells, std::move(rule), std::move(matrix.terms), static_cast<int>(matrix.stored.size())});
    }
  }
  pattern_ = std::make_shared<OperatorPattern>(space, std::move(constraints), std::move(parts), Precision::float64,
                                               all_symmetric);
}

StoredOperator BilinearForm::at(const FieldValues& values) const {
  ghosted_.update(values);
  StoredOperator result(pattern_);
  for (std::size_t part = 0; part < coefficients_.size(); ++part) {
    coefficients_[part].run(values, 0, result.coefficients(part));
  }
  return result;
}

}  // namespace infem
