#pragma once

#include <memory>

#include "device/device.hpp"

namespace infem {

/// Where the element kernels run, and where the linear solves do.
struct Placement {
  std::shared_ptr<Device> kernels = cpu_device();
  std::shared_ptr<Device> solves = kernels;
  bool may_fall_back = false;  ///< the user left the choice to `auto`, so the CPU may take over

  /// Of the two devices, the one that is not the CPU; null if both are.
  [[nodiscard]] std::shared_ptr<Device> accelerator() const {
    if (kernels != cpu_device()) return kernels;
    return solves != cpu_device() ? solves : nullptr;
  }
};

}  // namespace infem
