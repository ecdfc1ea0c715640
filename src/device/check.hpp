#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace infem {

/// One kernel on a device against the same kernel on the CPU.
struct KernelCheck {
  std::string kernel;
  double relative_error = 0;  ///< infinity if a result is not finite
  double tolerance = 0;       ///< what round-off explains
  double seconds = 0;         ///< of one call
  std::int64_t bytes = 0;     ///< the least that one call must read and write

  [[nodiscard]] bool passed() const { return relative_error <= tolerance; }
  [[nodiscard]] double bytes_per_second() const { return static_cast<double>(bytes) / seconds; }
};

struct DeviceCheck {
  double copy_bytes_per_second = 0;  ///< read plus written, within the device's memory
  std::vector<KernelCheck> kernels;
};

/// Measures the device's bandwidth, then runs and times each vector kernel in both precisions on vectors of `size`
/// entries. With size 0 they outgrow the device's caches, if its budget allows.
DeviceCheck check_vector_kernels(const std::shared_ptr<Device>& device, std::size_t size = 0);

/// The time of one call of `work`, which queues work on `device`: the mean of several calls, after one to warm up.
double seconds_per_call(Device& device, const std::function<void()>& work);

/// The largest difference over the largest magnitude in `expected`; infinity if an entry is not finite.
double relative_error(std::span<const double> found, std::span<const double> expected);

}  // namespace infem
