#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "device/check.hpp"
#include "device/selection.hpp"

namespace infem {

struct CheckedDevice {
  std::string backend, name;
  DeviceCheck check;  ///< the vector kernels, then the element kernels

  [[nodiscard]] bool passed() const { return std::ranges::all_of(check.kernels, &KernelCheck::passed); }
};

/// Checks the device that a run on one rank would take, for each available back end but the CPU. On this rank alone.
std::vector<CheckedDevice> check_devices(const std::vector<BackendInfo>& backends, Reporter& reporter);

/// Throws SolveError, naming the first kernel that disagrees with the CPU's.
void require_agreement(const std::vector<CheckedDevice>& devices);

}  // namespace infem
