#pragma once

#include "inference/sampling/options.hpp"

namespace infem {

class Setup;

/// Which chains run at once. It changes the time and the memory, and no draw.
struct ChainArrangement {
  int groups = 1;        ///< of ranks; each has a model, and its share of the chains
  int workers = 1;       ///< in a group of one rank on the CPU: threads that have a model each
  int threads_each = 1;  ///< within the solves of a worker
  double bytes = 0;      ///< on this rank's host, for the models that the stage's plan does not count
};

/// The fastest arrangement whose further models take at most half of the free memory, once `reserved_bytes` of it are
/// gone. Collective.
[[nodiscard]] ChainArrangement arrange_chains(const Setup& setup, const McmcOptions& options,
                                              double reserved_bytes = 0);

}  // namespace infem
