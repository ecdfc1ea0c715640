#include "inference/misfit_hessian.hpp"

#include <utility>

namespace infem {

MisfitHessian::MisfitHessian(const InverseProblem& problem, const Linearization& point, double tolerance)
    : point_(&point),
      kind_(HessianKind::gauss_newton),
      sensitivities_(point.sensitivities(0, problem.data_count(), tolerance)) {}

std::vector<Vector> MisfitHessian::apply(std::span<const Vector> directions, double tolerance,
                                         std::vector<std::vector<double>>* responses) const {
  if (sensitivities_.empty()) {
    return responses != nullptr ? point_->apply_misfit_hessian_reading(directions, kind_, tolerance, *responses)
                                : point_->apply_misfit_hessian_each(directions, kind_, tolerance);
  }
  std::vector<Vector> products = one_by_one(directions, [](const Vector& v) { return Vector(v.layout()); });
  const std::vector<double> weights = inner_products(sensitivities_, directions);
  add_combinations(products, sensitivities_, weights);
  if (responses == nullptr) return products;
  responses->resize(directions.size());
  for (std::size_t i = 0; i < weights.size(); ++i) (*responses)[i % directions.size()].push_back(weights[i]);
  return products;
}

Vector MisfitHessian::apply(const Vector& direction, double tolerance) const {
  return std::move(apply({&direction, 1}, tolerance).front());
}

}  // namespace infem
