#include "base/threads.hpp"

#include <omp.h>

#include <algorithm>

namespace infem {

int use_threads(const Communicator& communicator, std::optional<int> requested, Reporter& /*reporter*/) {
  const int threads = requested.value_or(std::max(1, omp_get_num_procs() / communicator.node().size()));
  omp_set_num_threads(threads);
  return threads;
}

}  // namespace infem
