#include "operators/bilinear_form.hpp"

#include <algorithm>
#include <utility>

#include "form/calculus.hpp"
#include "form/structure.hpp"

namespace infem {
namespace {

using form::Expr;

/// The matrix at a point, as numbers times stored expressions.
struct PointMatrix {
  std::vector<Expr> stored;
  std::vector<BilinearTerm> terms;

  void add(int test_slot, int trial_slot, const form::Term& term, bool symmetric) {
    const auto place = static_cast<int>(std::ranges::find(stored, term.atom) - stored.begin());
    if (std::cmp_equal(place, stored.size())) stored.push_back(term.atom);
    terms.push_back({test_slot, trial_slot, place, term.factor});
    if (symmetric && test_slot != trial_slot) terms.push_back({trial_slot, test_slot, place, term.factor});
  }
};

/// Stores either the entries or the atoms that they are sums of, whichever are fewer.
PointMatrix point_matrix(const Expr& density, const std::vector<form::Symbol>& trial,
                         const std::vector<form::Symbol>& test, bool symmetric) {
  PointMatrix by_entry;
  PointMatrix by_atom;
  const std::vector<Expr> rows = form::partial_derivatives(density, test);
  const int size = static_cast<int>(rows.size());
  for (int row = 0; row < size; ++row) {
    const std::vector<Expr> entries = form::partial_derivatives(rows[row], trial);
    for (int column = symmetric ? row : 0; column < size; ++column) {
      const std::vector<form::Term> terms = form::linear_terms(entries[column]);
      if (terms.empty()) continue;
      by_entry.add(row, column, terms.size() == 1 ? terms.front() : form::Term{1, entries[column]}, symmetric);
      for (const form::Term& term : terms) by_atom.add(row, column, term, symmetric);
    }
  }
  return by_atom.stored.size() < by_entry.stored.size() ? by_atom : by_entry;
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
