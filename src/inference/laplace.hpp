#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/reporter.hpp"
#include "inference/eigenpairs.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

struct Variances {
  double prior = 0, posterior = 0;
};

struct VarianceFieldOptions {
  std::int64_t exact_up_to = 5000;  ///< Unknowns. The exact field costs a solve with the prior for each.
  int samples = 200;                ///< For larger problems; at least 2.
  std::uint64_t seed = 1;
  /// Sees each sample: a draw of the prior's part that is orthogonal to the eigenvectors.
  std::function<void(const Vector&)> on_sample{};
};

/// The variance of each unknown. No entry is negative.
struct VarianceFields {
  Vector prior, posterior;
  int samples = 0;  ///< 0 if the fields are exact
  /// A bound on the relative standard error of each entry's square root, the standard deviation; 0 if exact.
  double relative_error = 0;
};

/// The Gaussian N(mean, R⁻¹ - sum of lambda / (1 + lambda) v vᵀ). Every method that computes is collective.
class LaplacePosterior {
 public:
  /// `prior` must outlive this. Throws SolveError, saying that `mean` is not a minimum, if an eigenvalue at or below
  /// -1 was seen. Warns if the eigenvalues left out are large enough to matter.
  LaplacePosterior(const Prior& prior, Vector mean, Eigenpairs eigenpairs, Reporter& reporter = Reporter::silent());

  [[nodiscard]] const Prior& prior() const { return *prior_; }
  [[nodiscard]] const Vector& mean() const { return mean_; }
  [[nodiscard]] const Eigenpairs& eigenpairs() const { return eigenpairs_; }

  /// Draws, mean included, each of which depends on its key alone. It is the image of the prior's draw with that key.
  [[nodiscard]] std::vector<Vector> samples(std::span<const std::uint64_t> keys,
                                            Reporter& reporter = Reporter::silent()) const;
  [[nodiscard]] std::vector<Vector> apply_covariance(std::span<const Vector> vectors) const;
  /// The exact variances of bᵀm for each b of `functionals`.
  [[nodiscard]] std::vector<Variances> variances(std::span<const Vector> functionals,
                                                 Reporter& reporter = Reporter::silent()) const;
  [[nodiscard]] VarianceFields variance_fields(const VarianceFieldOptions& options = {},
                                               Reporter& reporter = Reporter::silent()) const;
  /// Shows `options.samples` draws to `options.on_sample`, whatever the number of unknowns.
  void sample_remainder(const VarianceFieldOptions& options, Reporter& reporter = Reporter::silent()) const;

 private:
  const Prior* prior_;
  Vector mean_;
  Eigenpairs eigenpairs_;
};

}  // namespace infem
