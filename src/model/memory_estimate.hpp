#pragma once

#include "device/placement.hpp"
#include "model/description.hpp"

namespace infem {

/// Counts are doubles, so that an absurd mesh cannot overflow them.
struct MemoryEstimate {
  double state_dofs = 0, parameter_dofs = 0;
  double host_bytes = 0, device_bytes = 0;  ///< the peak of one rank; on the CPU everything counts as host
};

/// What the model needs with two linearizations alive and `parameter_vectors` more vectors of the parameter's size.
/// It builds nothing, so it answers at once.
MemoryEstimate estimate_memory(const ModelDescription& description, const Placement& placement, int ranks,
                               double parameter_vectors);

}  // namespace infem
