#pragma once

#include <functional>
#include <string>

#include "base/communicator.hpp"
#include "model/memory_estimate.hpp"

namespace infem {

/// What a study holds besides the model.
struct ExtraMemory {
  std::function<double(double parameter_dofs)> parameter_vectors;
  double host_bytes = 0;  ///< over all ranks
};

/// Throws ResourceError, with the estimate, unless every node has room for its ranks. Collective.
void require_host_memory(const MemoryEstimate& estimate, const Communicator& communicator);

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace infem
