#pragma once

#include "inference/laplace.hpp"

namespace infem {

/// The Laplace posterior behind the interface of a prior, for methods that work under any Gaussian. Like a prior's, its
/// draws have the mean 0. It borrows `posterior`.
class PosteriorGaussian final : public Prior {
 public:
  explicit PosteriorGaussian(const LaplacePosterior& posterior) : posterior_(posterior) {}

  [[nodiscard]] const Vector& mean() const override { return posterior_.mean(); }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override;
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override;
  [[nodiscard]] double variance(const Vector& b) const override;
  [[nodiscard]] Vector sample(std::uint64_t key) const override;

  [[nodiscard]] int block_width() const override { return posterior_.prior().block_width(); }
  [[nodiscard]] std::vector<Vector> apply_covariance_each(std::span<const Vector> gs, double tolerance) const override;
  [[nodiscard]] std::vector<double> variance_each(std::span<const Vector> bs) const override;
  [[nodiscard]] std::vector<Vector> sample_each(std::span<const std::uint64_t> keys) const override;

 private:
  const LaplacePosterior& posterior_;
};

}  // namespace infem
