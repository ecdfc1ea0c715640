#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "device/check.hpp"

namespace infem {

/// Runs and times each kind of element kernel against the CPU's, for diffusion on a cube of second-order hexahedra
/// with `cells` along an edge, then vector fields with faces on other cells. With 0 the arrays outgrow a card's caches,
/// if its budget allows. On this rank alone.
std::vector<KernelCheck> check_element_kernels(const std::shared_ptr<Device>& device, std::int64_t cells = 0);

}  // namespace infem
