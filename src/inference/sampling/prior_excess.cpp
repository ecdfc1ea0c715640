#include "inference/sampling/prior_excess.hpp"

#include <cmath>

namespace infem {

bool is_within_bounds(const Prior& prior, const Vector& parameter) {
  const Bounds* bounds = prior.bounds();
  if (bounds == nullptr) return true;
  const std::vector<double> values = parameter.to_host();
  bool is_outside = false;
  for (std::size_t i = 0; i < values.size() && !is_outside; ++i) {
    is_outside = values[i] < bounds->lower[i] || values[i] > bounds->upper[i];
  }
  return !parameter.layout()->communicator().any(is_outside);
}

Vector mirrored_into_bounds(const Prior& prior, Vector parameter) {
  const Bounds* bounds = prior.bounds();
  if (bounds == nullptr) return parameter;
  std::vector<double> values = parameter.to_host();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double lower = bounds->lower[i], upper = bounds->upper[i], period = 2 * (upper - lower);
    if (values[i] < lower) values[i] = period > 0 ? lower + std::abs(std::remainder(values[i] - lower, period)) : lower;
    if (values[i] > upper) values[i] = period > 0 ? upper - std::abs(std::remainder(values[i] - upper, period)) : upper;
  }
  return Vector::from_host(parameter.layout(), values);
}

double term_beyond_gaussian(const Prior& prior, const Vector& parameter, Vector* gradient) {
  if (prior.is_quadratic()) return 0;
  const PriorTerm own = prior.term_at(parameter), stand_in = prior.Prior::term_at(parameter);
  if (gradient != nullptr) {
    gradient->add(1, own.gradient);
    gradient->add(-1, stand_in.gradient);
  }
  return own.value - stand_in.value;
}

}  // namespace infem
