#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "device/device.hpp"
#include "device/gpu/kernel.hpp"

namespace infem {

/// A device behind CUDA or OpenCL, which compiles kernels at run time. Find out whether a device is one with
/// `dynamic_cast`; `open_placement` opens them. One thread at a time may use it.
class GpuDevice : public Device {
 public:
  [[nodiscard]] virtual const GpuLimits& limits() const = 0;

  /// The kernel `name` of `source`, which is written with the macros of kernels/prelude.cl and includes no header.
  /// A source is compiled once and then found in memory or on disk; finding it hashes the text, so keep the result.
  /// Throws ResourceError with the compiler's log if it does not compile.
  virtual Kernel kernel(std::string_view source, const std::string& name) = 0;

  /// Queues `kernel` and returns at once. A grid without blocks does nothing.
  virtual void launch(Kernel kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) = 0;
  void launch(Kernel kernel, const LaunchShape& shape, std::initializer_list<KernelArgument> arguments) {
    launch(kernel, shape, std::span(arguments.begin(), arguments.size()));
  }
};

}  // namespace infem
