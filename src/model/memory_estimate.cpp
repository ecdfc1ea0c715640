#include "model/memory_estimate.hpp"

#include <cmath>

namespace infem {

MemoryEstimate estimate_memory(const ModelDescription& description, const Placement& placement, int ranks,
                               double parameter_vectors) {
  const Box& box = description.mesh;
  const PdeDescription& pde = description.pde;
  const auto dofs = [&](const FieldDescription& field) {
    double count = field.components;
    for (int axis = 0; axis < box.dimension; ++axis) count *= static_cast<double>(box.cells[axis]) * field.order + 1;
    return count;
  };
  MemoryEstimate estimate{dofs(pde.state), dofs(pde.parameter), 0, 0};
  const double bytes = (450 * estimate.state_dofs + 8 * parameter_vectors * estimate.parameter_dofs) / ranks;
  (placement.kernels == cpu_device() ? estimate.host_bytes : estimate.device_bytes) = bytes;
  return estimate;
}

}  // namespace infem
