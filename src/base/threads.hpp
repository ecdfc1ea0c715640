#pragma once

#include <optional>
#include <vector>

#include "base/communicator.hpp"
#include "base/reporter.hpp"

namespace infem {

/// The cores that the ranks of one node may run on.
struct NodeCores {
  std::vector<std::vector<int>> masks;  ///< for each rank, its cores in ascending order
  std::optional<double> quota;          ///< the CPU time that all of them may use together, in cores

  /// The threads that `rank` can run when every core is split evenly among the ranks that may use it; at least 1.
  [[nodiscard]] int share(int rank) const;

  struct Load {
    int threads = 0, cores = 0;
  };
  /// With `threads[r]` threads on rank r: the whole node or the mask of `rank`, whichever lacks more cores.
  [[nodiscard]] Load load(int rank, const std::vector<int>& threads) const;
};

/// Sets how many threads this rank's loops use, and returns that number. Without `requested` it is OMP_NUM_THREADS,
/// or else the rank's share of the cores that it may run on. Warns when ranks times threads exceed those cores.
/// Collective.
int use_threads(const Communicator& communicator, std::optional<int> requested,
                Reporter& reporter = Reporter::silent());

/// Ends the threads that OpenBLAS starts when hypre loads it. infem gives them no work, and they spin while they wait
/// for some. For programs only: in another program's process they may be wanted.
void stop_blas_threads();

}  // namespace infem
