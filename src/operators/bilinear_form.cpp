#include "operators/bilinear_form.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "operators/point_matrix.hpp"
#include "operators/straight_simplex.hpp"

namespace infem {
namespace {

using form::Expr;

/// The terms for which `keeps` holds, and the expressions that they use.
template <class Predicate>
PointMatrix select_terms(const PointMatrix& matrix, const Predicate& keeps) {
  PointMatrix selected;
  for (BilinearTerm term : matrix.terms) {
    if (!keeps(term)) continue;
    const Expr& stored = matrix.stored[term.coefficient];
    term.coefficient = static_cast<int>(std::ranges::find(selected.stored, stored) - selected.stored.begin());
    if (std::cmp_equal(term.coefficient, selected.stored.size())) selected.stored.push_back(stored);
    selected.terms.push_back(term);
  }
  return selected;
}

/// From the matrix between physical slots on straight simplices to those of the parts that apply it.
std::vector<PointMatrix> mapped_matrices(PointMatrix matrix, const Geometry& geometry, Shape shape, int order) {
  const int dimension = dimension_of(shape);
  for (Expr& stored : matrix.stored) stored = geometry.pull_back(stored, shape, whole_cell);
  const auto unit = [&](int slot) { return slot % (dimension + 1) == 0 ? 1 : map_unit(*geometry.mesh()); };
  for (BilinearTerm& term : matrix.terms) term.factor /= unit(term.test_slot) * unit(term.trial_slot);
  if (order != 2) return {matrix};
  // Gradients alone have a kernel so much faster that a second pass for the other terms pays.
  const auto has_only_gradients = [&](const BilinearTerm& term) { return have_only_gradients({&term, 1}, dimension); };
  return {select_terms(matrix, has_only_gradients), select_terms(matrix, std::not_fn(has_only_gradients))};
}

bool hold_derivatives(const std::vector<BilinearTerm>& terms, int dimension) {
  return std::ranges::any_of(terms, [&](const BilinearTerm& term) {
    return term.test_slot % (dimension + 1) != 0 || term.trial_slot % (dimension + 1) != 0;
  });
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
      const bool straight = are_straight_simplices(space->mesh(), *cells);
      const Expr density =
          straight ? integral.density : spaces.geometry->pull_back(integral.density, cells->shape, cells->face);
      std::vector matrices = {point_matrix(density, trial_symbols, test_symbols, symmetric)};
      if (straight) matrices = mapped_matrices(matrices.front(), *spaces.geometry, cells->shape, space->space().order);
      for (const auto& [stored, terms] : matrices) {
        if (terms.empty()) continue;
        parts.push_back({cells, make_quadrature(cells->shape, integral.degree, cells->face), terms,
                         static_cast<int>(stored.size()),
                         straight && hold_derivatives(terms, space->mesh().dimension)});
        add_coefficients(stored, spaces, *space, parts.back());
      }
    }
  }
  pattern_ = std::make_shared<OperatorPattern>(space, std::move(constraints), std::move(parts), Precision::float64,
                                               all_symmetric);
}

void BilinearForm::add_coefficients(const std::vector<Expr>& stored, const FormSpaces& spaces, const FieldSpace& space,
                                    OperatorPattern::Part& part) {
  coefficients_.push_back({PointFunction(stored, spaces, part.cells, part.rule)});
  const int order = space.space().order;
  if (!part.is_mapped || order > CondensedRule::highest_order ||
      !have_only_gradients(part.terms, space.mesh().dimension)) {
    return;
  }
  const CondensedRule condensed(part.rule, part.cells->shape, order);
  coefficients_.back().uncondensed_count = part.value_count();
  coefficients_.back().condense = space.kernels().make(AveragingPlan{part.cells->size(),
                                                                     part.coefficient_count,
                                                                     static_cast<int>(part.rule.points.size()),
                                                                     static_cast<int>(condensed.rule.points.size()),
                                                                     {{{}, condensed.shares}}});
  part.rule = condensed.rule;
}

StoredOperator BilinearForm::at(const FieldValues& values) const {
  ghosted_.update({&values, 1});
  StoredOperator result(pattern_);
  for (std::size_t part = 0; part < coefficients_.size(); ++part) {
    const auto& [at_points, condense, uncondensed_count] = coefficients_[part];
    if (!condense) {
      at_points.run(values, 0, result.coefficients(part));
      continue;
    }
    const Buffer buffer(result.layout()->device(), uncondensed_count * sizeof(double));
    const Reals uncondensed{buffer.handle(), uncondensed_count};
    at_points.run(values, 0, uncondensed);
    condense->run(uncondensed, 1, result.coefficients(part));
  }
  return result;
}

}  // namespace infem
