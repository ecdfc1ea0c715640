#include "inference/sampling/reference.hpp"

#include <cmath>
#include <utility>

#include "inference/projection.hpp"

namespace infem {

ReferenceGaussian::ReferenceGaussian(const Prior& prior, Vector center, std::vector<double> values,
                                     std::vector<Vector> vectors)
    : prior_(&prior), center_(std::move(center)), values_(std::move(values)) {
  Vector deviation = center_;
  deviation.add(-1, prior.mean());
  prior_gradient_ = prior.apply_precision(deviation);
  for (Vector& vector : vectors) {
    remove_components({&vector, 1}, vectors_, precision_vectors_);
    Vector image = prior.apply_precision(vector);
    const double length = std::sqrt(dot(vector, image));
    vectors_.emplace_back(std::move(vector)).scale(1 / length);
    precision_vectors_.emplace_back(std::move(image)).scale(1 / length);
  }
}

Vector ReferenceGaussian::draw(std::uint64_t key) const {
  Vector offset = prior_->sample(key);
  std::vector<double> weights = inner_products(precision_vectors_, {&offset, 1});
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= 1 / std::sqrt(1 + values_[i]) - 1;
  add_combinations({&offset, 1}, vectors_, weights);
  return offset;
}

// Subtracting the informed part from R⁻¹ g instead would lose as many digits as the largest eigenvalue has.
Vector ReferenceGaussian::apply_covariance(Vector g) const {
  std::vector<double> weights = remove_components({&g, 1}, precision_vectors_, vectors_);
  Vector product = prior_->apply_covariance(g, full_accuracy);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] /= 1 + values_[i];
  add_combinations({&product, 1}, vectors_, weights);
  return product;
}

double ReferenceGaussian::log_density_over_prior(const Vector& offset, Vector* gradient) const {
  double value = dot(prior_gradient_, offset);
  std::vector<double> weights = inner_products(precision_vectors_, {&offset, 1});
  for (std::size_t i = 0; i < weights.size(); ++i) {
    value -= values_[i] * weights[i] * weights[i] / 2;
    weights[i] *= -values_[i];
  }
  if (gradient != nullptr) {
    gradient->add(1, prior_gradient_);
    add_combinations({gradient, 1}, precision_vectors_, weights);
  }
  return value;
}

}  // namespace infem
