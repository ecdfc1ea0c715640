#pragma once

#include <memory>

#include "device/device.hpp"

namespace infem {

/// Where the element kernels run, and where the linear solves do.
struct Placement {
  std::shared_ptr<Device> kernels = cpu_device();
  std::shared_ptr<Device> solves = kernels;
};

}  // namespace infem
