#pragma once

#include <cstdint>
#include <vector>

#include "model/inverse_problem.hpp"

namespace infem {

/// The Gaussian N(center, K) that proposals leave invariant, with K⁻¹ = R + sum of lambda (R v) (R v)ᵀ. An `offset` is
/// a parameter less the center. Only the constructor applies R. Every method that computes is collective.
class ReferenceGaussian {
 public:
  /// `prior` must outlive this. Each of the `values` is above -1. The `vectors` need only be independent: they are made
  /// R-orthonormal, so the chains are exact however few or inaccurate the eigenpairs are.
  ReferenceGaussian(const Prior& prior, Vector center, std::vector<double> values, std::vector<Vector> vectors);

  [[nodiscard]] const Vector& center() const { return center_; }
  [[nodiscard]] std::size_t rank() const { return values_.size(); }
  /// An offset that depends on `key` alone.
  [[nodiscard]] Vector draw(std::uint64_t key) const;
  /// K g
  [[nodiscard]] Vector apply_covariance(Vector g) const;
  /// The logarithm of this density over the prior's, up to a constant. Both hold |offset|² in R, which grows without
  /// bound as the mesh is refined; here it has cancelled on paper. Adds the derivative to `gradient` unless that is
  /// null.
  double log_density_over_prior(const Vector& offset, Vector* gradient) const;

 private:
  const Prior* prior_;
  Vector center_, prior_gradient_;  // the latter is R (center - mean)
  std::vector<double> values_;
  std::vector<Vector> vectors_, precision_vectors_;
};

}  // namespace infem
