#include "inference/conjugate_directions.hpp"

#include <cmath>
#include <utility>

#include "inference/projection.hpp"

namespace infem {

void ConjugateDirections::add(Preconditioned direction, Vector product, double curvature) {
  const double scale = 1 / std::sqrt(curvature);
  directions_.emplace_back(std::move(direction.primal)).scale(scale);
  products_.emplace_back(std::move(product)).scale(scale);
  precision_products_.emplace_back(std::move(direction.precision_product)).scale(scale);
}

void ConjugateDirections::shrink(int count) {
  if (count >= size()) return;
  for (auto* vectors : {&directions_, &products_, &precision_products_}) vectors->resize(count);
}

std::vector<double> ConjugateDirections::reduce(Vector& residual) const {
  return remove_components({&residual, 1}, products_, directions_);
}

void ConjugateDirections::add_to(Preconditioned& z, const std::vector<double>& weights) const {
  add_combinations({&z.primal, 1}, directions_, weights);
  add_combinations({&z.precision_product, 1}, precision_products_, weights);
}

void ConjugateDirections::conjugate(Preconditioned& z, const std::vector<double>& weights) const {
  std::vector<double> change = inner_products(products_, {&z.primal, 1});
  for (std::size_t i = 0; i < change.size(); ++i) change[i] = (weights.empty() ? 0 : weights[i]) - change[i];
  add_to(z, change);
}

}  // namespace infem
