#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/reporter.hpp"
#include "inference/checkpoints.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

struct EigenOptions {
  std::optional<int> rank;  ///< How many pairs. Without it: all above `threshold`, up to `max_threshold_rank`.
  double threshold = 0.1;   ///< Positive.
  int oversampling = 20;    ///< A hint for the room in the basis; what is returned is converged, whatever it says.
  HessianKind hessian = HessianKind::full;
  std::uint64_t seed = 1;
  /// The largest eigenvalue, as the MAP stage saw it. Without it the first actions are nearly exact.
  std::optional<double> largest_expected{};
  bool keeps_responses = false;  ///< See `Eigenpairs::responses`.

  static constexpr double max_responses = 2.5e7;  ///< numbers, for the whole basis
  static constexpr int max_threshold_rank = 500;
};

/// Solutions of H_misfit v = lambda R v.
struct Eigenpairs {
  std::vector<double> values;             ///< Algebraically largest first. Fewer than asked if the rest are zero.
  std::vector<Vector> vectors;            ///< vᵀ R v = 1
  std::vector<Vector> precision_vectors;  ///< R v
  double smallest_seen = 0;               ///< The smallest Ritz value: the Hessian has an eigenvalue at or below it.
  double largest_omitted = 0;             ///< An estimate of the first eigenvalue that was left out.
  int hessian_actions = 0;
  /// [pair][reading]: how each vector moves the predicted readings, as the Hessian actions have shown. Empty unless
  /// they were asked for and there was room.
  std::vector<double> responses{};
  bool responses_are_standardized = false;  ///< They then leave out the missing readings, and are over the noise.
};

/// Converged eigenpairs of the misfit's Hessian at `point`, by thick-restart block Lanczos in the R inner product.
/// From an unfinished state in `checkpoints` it takes the very steps that the search which saved it would have taken.
/// Throws SolveError if a solve fails or the iteration does not converge. Collective.
[[nodiscard]] Eigenpairs find_eigenpairs(const InverseProblem& problem, const Linearization& point,
                                         const EigenOptions& options, Reporter& reporter = Reporter::silent(),
                                         Checkpoints& checkpoints = Checkpoints::none());
/// What `find_eigenpairs` returned and said, if `saved` is its last state. It solves nothing. Collective.
[[nodiscard]] std::optional<Eigenpairs> restore_eigenpairs(const SavedState& saved, Reporter& reporter);

/// Whether `find_eigenpairs` takes the Gauss-Newton Hessian from one adjoint solve, and one more vector, for each
/// datum.
[[nodiscard]] bool uses_sensitivities(const EigenOptions& options, double data_count, double parameter_dofs);

/// The most other parameter-sized vectors that `find_eigenpairs` holds; the posterior built from its result holds
/// fewer. By threshold the basis grows with what is found, and this counts its first allotment.
[[nodiscard]] double eigen_vector_count(const EigenOptions& options, double parameter_dofs);

}  // namespace infem
