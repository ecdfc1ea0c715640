#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inference/sampling/diagnostics.hpp"
#include "inference/sampling/options.hpp"

namespace infem {

/// One number that the chains have followed.
struct TraceSummary {
  enum class Kind : std::uint8_t { misfit, probe, prediction };
  Kind kind = Kind::misfit;
  std::string name;   ///< of its variable in the file of the chains
  std::string label;  ///< for people, such as "m at (0.5, 0.5)"
  TraceStatistics statistics{};
  std::vector<std::vector<double>> thinned{};  ///< [chain][draw], for plots
};

/// After the burn-in, but for the failures.
struct ChainSummary {
  double acceptance = 0, step_size = 0;
  double coarse_acceptance = 1;    ///< the share of the proposals that the coarse level let through
  std::int64_t failed_solves = 0;  ///< proposals that were rejected for that reason
};

struct McmcSummary {
  McmcOptions options;
  double acceptance = 0;
  double effective_samples = 0, tail_effective_samples = 0, r_hat = 0;  ///< the worst of the misfit and the probes
  std::int64_t failed_solves = 0;
  std::int64_t forward_solves = 0;  ///< evaluations of the misfit on the finest mesh
  double forward_seconds = 0;       ///< that they took, summed over the chains
  int side_by_side = 1;             ///< how many chains ran at once
  std::vector<std::string> doubts;  ///< why not to trust the result, and what to do; also among the run's warnings
  std::vector<ChainSummary> chains;
  std::vector<TraceSummary> traces;  ///< the misfit, then each of the run's probes, then the predictions
  std::int64_t thinned_stride = 1;   ///< `thinned` has every so many of the kept samples

  static constexpr std::int64_t most_thinned = 500;
  static constexpr double largest_trusted_r_hat = 1.01, fewest_trusted_samples = 100;  ///< the latter for each chain
};

}  // namespace infem
