#include "inference/misfit_hessian.hpp"

#include <utility>

namespace infem {

MisfitHessian::MisfitHessian(const InverseProblem& problem, const Linearization& point, double tolerance)
    : point_(&point),
      kind_(HessianKind::gauss_newton),
      sensitivities_(point.sensitivities(0, problem.data_count(), tolerance)) {}

std::vector<Vector> MisfitHessian::apply(std::span<const Vector> directions, double tolerance) const {
  if (sensitivities_.empty()) return point_->apply_misfit_hessian_each(directions, kind_, tolerance);
  std::vector<Vector> products = one_by_one(directions, [](const Vector& v) { return Vector(v.layout()); });
  add_combinations(products, sensitivities_, inner_products(sensitivities_, directions));
  return products;
}

Vector MisfitHessian::apply(const Vector& direction, double tolerance) const {
  return std::move(apply({&direction, 1}, tolerance).front());
}

}  // namespace infem
