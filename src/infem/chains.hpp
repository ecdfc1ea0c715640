#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "infem/value.hpp"

// What Markov chains have found, with the names of summary.json. docs/sampling.md defines them.
namespace infem::api {

/// One number that the chains have followed: the misfit, a probe or a prediction.
struct Trace {
  std::string name;   ///< of its variable in the file of the chains
  std::string label;  ///< for people, such as "m at (0.5, 0.5)"
  double mean = 0, variance = 0;
  double mean_error = 0, variance_error = 0;  ///< Monte Carlo standard errors
  double lower = 0, median = 0, upper = 0;    ///< the quantiles of 2.5, 50 and 97.5 %
  double effective_samples = 0, tail_effective_samples = 0, r_hat = 0;
  Array thinned;  ///< for plots: [chain][draw], of at most 500 evenly spaced draws
};

struct ChainsSummary {
  std::string kernel;
  int chains = 0;
  std::int64_t samples = 0;  ///< in each
  double acceptance = 0;
  double effective_samples = 0, tail_effective_samples = 0, r_hat = 0;  ///< the worst of the misfit and the probes
  std::int64_t failed_solves = 0, fine_solves = 0;
  double seconds = 0;
  std::vector<std::string> doubts;  ///< why not to trust the result, and what to do
  Numbers step_sizes;               ///< of each chain
  Numbers mean, variance;           ///< of every unknown, over the samples of all chains
  std::vector<Trace> traces;
  std::int64_t thinned_stride = 1;  ///< a trace's `thinned` has every so many of its draws
  std::string text;                 ///< for people
};

/// The draws themselves wait in a temporary file of the first rank, so they take no memory.
class Chains {
 public:
  struct Parts;
  explicit Chains(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

  /// Not collective.
  [[nodiscard]] const ChainsSummary& summary() const;
  /// [chain][draw] of a trace. With `keep_parameter`, the name "parameter" gives [chain][draw][unknown].
  [[nodiscard]] Array draws(const std::string& name) const;
  /// Writes the netCDF file that ArviZ opens.
  void save(const std::filesystem::path& file) const;

 private:
  std::shared_ptr<const Parts> parts_;
};

}  // namespace infem::api
