#pragma once

#include <vector>

#include "inference/laplace.hpp"
#include "inference/predictions/draws.hpp"

namespace infem {

struct GaussianCheckOptions {
  int samples = 100;  ///< each costs a forward solve
  std::uint64_t key = 1;
};

/// Weighs draws from the Laplace posterior by importance, and says so if it is not to be trusted. `misfit` gives one
/// number. Throws SolveError if it fails at the MAP point. Collective.
[[nodiscard]] GaussianCheck check_gaussian(const LaplacePosterior& posterior, const SampledFunction& misfit,
                                           const GaussianCheckOptions& options,
                                           Checkpoints& checkpoints = Checkpoints::none(),
                                           Reporter& reporter = Reporter::silent());

/// The figures of these logarithms of weights, where NaN stands for a weight of zero.
[[nodiscard]] GaussianCheck judge_weights(std::vector<double> log_weights);

}  // namespace infem
