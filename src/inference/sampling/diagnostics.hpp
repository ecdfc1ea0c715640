#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace infem {

/// The draws of one number by several chains of one length, wherever they are stored.
struct TraceSource {
  int chains = 0;
  std::int64_t draws = 0;  ///< in each; at least 4
  /// Fills `values` with consecutive draws of a chain.
  std::function<void(int chain, std::int64_t first, std::span<double> values)> read;
};

/// The diagnostics are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), over split chains.
struct TraceStatistics {
  double mean = 0, variance = 0;
  double mean_error = 0, variance_error = 0;  ///< Monte Carlo standard errors
  double lower = 0, median = 0, upper = 0;    ///< the quantiles of 2.5, 50 and 97.5 %
  double effective_samples = 0;               ///< of the ranks, which is the bulk's
  double tail_effective_samples = 0;          ///< the smaller of those at the quantiles of 5 and 95 %
  double r_hat = 0;  ///< the larger of the ranks' and the folded ranks'; infinite if no half of a chain moves
};

/// What `trace_statistics` holds of a trace. With more draws in all, it takes ranks and quantiles from so many evenly
/// spaced ones, and autocorrelations from so many means of batches.
inline constexpr std::int64_t most_held_draws = 32768;

/// All are NaN if a draw is not finite.
[[nodiscard]] TraceStatistics trace_statistics(const TraceSource& trace);

}  // namespace infem
