#include "inference/posterior/gaussian.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/projection.hpp"

namespace infem {

Vector PosteriorGaussian::apply_precision(const Vector& v) const {
  const Eigenpairs& pairs = posterior_.eigenpairs();
  Vector product = posterior_.prior().apply_precision(v);
  std::vector<double> weights = inner_products(pairs.precision_vectors, {&v, 1});
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= pairs.values[i];
  add_combinations({&product, 1}, pairs.precision_vectors, weights);
  return product;
}

Vector PosteriorGaussian::apply_covariance(const Vector& g, double tolerance) const {
  return std::move(apply_covariance_each({&g, 1}, tolerance).front());
}

double PosteriorGaussian::variance(const Vector& b) const { return variance_each({&b, 1}).front(); }

Vector PosteriorGaussian::sample(std::uint64_t key) const { return std::move(sample_each({&key, 1}).front()); }

// The prior sees only what is orthogonal to the eigenvectors, so its solve's error does not swamp a small variance.
std::vector<Vector> PosteriorGaussian::apply_covariance_each(std::span<const Vector> gs, double tolerance) const {
  const Eigenpairs& pairs = posterior_.eigenpairs();
  std::vector<Vector> remainders(gs.begin(), gs.end());
  std::vector<double> weights = remove_components(remainders, pairs.precision_vectors, pairs.vectors);
  std::vector<Vector> products = posterior_.prior().apply_covariance_each(remainders, tolerance);
  remove_components(products, pairs.vectors, pairs.precision_vectors);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] /= 1 + pairs.values[i / gs.size()];
  add_combinations(products, pairs.vectors, weights);
  return products;
}

std::vector<double> PosteriorGaussian::variance_each(std::span<const Vector> bs) const {
  const Eigenpairs& pairs = posterior_.eigenpairs();
  std::vector<Vector> remainders(bs.begin(), bs.end());
  const std::vector<double> components = remove_components(remainders, pairs.precision_vectors, pairs.vectors);
  std::vector<double> variances = posterior_.prior().variance_each(remainders);
  for (double& variance : variances) variance = std::max(0.0, variance);
  for (std::size_t i = 0; i < components.size(); ++i) {
    variances[i % bs.size()] += components[i] * components[i] / (1 + pairs.values[i / bs.size()]);
  }
  return variances;
}

std::vector<Vector> PosteriorGaussian::sample_each(std::span<const std::uint64_t> keys) const {
  const Eigenpairs& pairs = posterior_.eigenpairs();
  std::vector<Vector> draws = posterior_.prior().sample_each(keys);
  std::vector<double> weights = inner_products(pairs.precision_vectors, draws);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= 1 / std::sqrt(1 + pairs.values[i / keys.size()]) - 1;
  add_combinations(draws, pairs.vectors, weights);
  return draws;
}

}  // namespace infem
