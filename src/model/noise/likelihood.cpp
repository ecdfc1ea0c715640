#include "model/noise/likelihood.hpp"

#include <fmt/format.h>

#include <cmath>

#include "infem/errors.hpp"
#include "model/noise/noise.hpp"

namespace infem {

Likelihood::Likelihood(const Readings& readings, std::span<const double> predicted)
    : noise_(*readings.noise),
      predicted_(predicted),
      residuals_(standardized_residuals(readings, predicted)),
      rates_(predicted.size(), 0.0) {
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    if (std::isnan(readings.values[i])) {
      residuals_[i] = 0;
      continue;
    }
    const bool is_ratio = noise_.is_multiplicative(i);
    if (is_ratio && !(predicted[i] / readings.values[i] > 0)) {
      throw SolveError(
          fmt::format("{}: multiplicative noise keeps a reading's sign, but {:.6g} is predicted where "
                      "{:.6g} was read; change the prior's mean, or use `relative` noise",
                      noise_.origin(i), predicted[i], readings.values[i]));
    }
    rates_[i] = -1 / (readings.noise_std[i] * (is_ratio ? predicted[i] : 1));
  }
}

double Likelihood::value() const {
  double sum = 0;
  for (std::size_t i = 0; i < residuals_.size(); ++i) sum += noise_.loss(i).value(residuals_[i]);
  if (!std::isfinite(sum)) throw SolveError("the misfit overflowed");
  return sum;
}

std::vector<double> Likelihood::pull_back(std::vector<double> slopes) const {
  noise_.decorrelate_transpose(slopes);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] *= rates_[i];
  return slopes;
}

std::vector<double> Likelihood::gradient() const {
  std::vector<double> slopes = residuals_;
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] *= noise_.loss(i).weight(residuals_[i]);
  return pull_back(std::move(slopes));
}

std::vector<double> Likelihood::apply_hessian(std::vector<double> direction, HessianKind kind) const {
  std::vector<double> product(direction.size());
  for (std::size_t i = 0; i < product.size(); ++i) {
    if (rates_[i] == 0) direction[i] = 0;
    product[i] = rates_[i] * direction[i];
  }
  noise_.decorrelate(product);
  for (std::size_t i = 0; i < product.size(); ++i) {
    const Loss& loss = noise_.loss(i);
    product[i] *= kind == HessianKind::full ? loss.curvature(residuals_[i]) : loss.weight(residuals_[i]);
  }
  product = pull_back(std::move(product));
  if (kind == HessianKind::gauss_newton) return product;
  // The logarithm's own curvature.
  const std::vector<double> slopes = gradient();
  for (std::size_t i = 0; i < product.size(); ++i) {
    if (rates_[i] != 0 && noise_.is_multiplicative(i)) product[i] -= slopes[i] * direction[i] / predicted_[i];
  }
  return product;
}

}  // namespace infem
