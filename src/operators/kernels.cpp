#include "operators/kernels.hpp"

#include "operators/cpu/factory.hpp"
#include "operators/gpu/factory.hpp"

namespace infem {

std::unique_ptr<KernelFactory> kernel_factory(const std::shared_ptr<Device>& device) {
  if (const auto card = std::dynamic_pointer_cast<GpuDevice>(device)) return std::make_unique<gpu::Factory>(card);
  return std::make_unique<cpu::Factory>();
}

}  // namespace infem
