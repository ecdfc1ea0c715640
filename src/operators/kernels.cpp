#include "operators/kernels.hpp"

#include "base/errors.hpp"
#include "operators/cpu/factory.hpp"

namespace infem {

std::unique_ptr<KernelFactory> kernel_factory(const std::shared_ptr<Device>& device) {
  if (device == cpu_device()) return std::make_unique<cpu::Factory>();
  throw ResourceError("there are no element kernels for " + device->backend() + "; use --device cpu");
}

}  // namespace infem
