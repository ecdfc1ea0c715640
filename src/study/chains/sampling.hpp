#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "inference/checkpoints.hpp"
#include "study/chains/draw_log.hpp"
#include "study/chains/worker.hpp"
#include "study/setup.hpp"

// Markov chains from their start, or a checkpoint, to their summary.
namespace infem {

/// Where the chains write. Without these, they use the temporary folder and leave nothing.
struct ChainPaths {
  std::filesystem::path draws, chains;
};

struct SampledChains {
  McmcSummary summary;
  FieldMoments moments;
  SolveCounts uncounted_solves;  ///< by copies of the model
  std::optional<DrawLog> draws;  ///< on the first rank
};

/// Without eigenpairs, as for pcn, `pairs` is null; without a MAP point, `map` is too.
[[nodiscard]] Approximation approximation_from(const Prior& prior, const Vector* map, const Eigenpairs* pairs);

/// Of chains whose problem has no [laplace] table. The Gauss-Newton Hessian is definite also at a bound.
[[nodiscard]] inline EigenOptions eigen_options_of_chains() {
  return {.rank = {}, .hessian = HessianKind::gauss_newton};
}

/// All that the draws depend on besides the problem, in words. More samples extend the same chains.
[[nodiscard]] std::string settings_of(const McmcOptions& options);

/// Its doubts go to the setup's log as warnings. A full disk is a CheckpointFailure. Collective.
[[nodiscard]] SampledChains sample_posterior(Setup& setup, const ChainTask& task, const Approximation& approximation,
                                             const ChainPaths& paths, Checkpoints& checkpoints);

}  // namespace infem
