#include "operators/kernels.hpp"

#include <algorithm>

#include "operators/cpu/factory.hpp"
#include "operators/gpu/factory.hpp"

namespace infem {

bool have_only_gradients(std::span<const BilinearTerm> terms, int dimension) {
  return std::ranges::none_of(terms, [&](const BilinearTerm& term) {
    return term.test_slot % (dimension + 1) == 0 || term.trial_slot % (dimension + 1) == 0;
  });
}

std::unique_ptr<KernelFactory> kernel_factory(const std::shared_ptr<Device>& device) {
  if (const auto card = std::dynamic_pointer_cast<GpuDevice>(device)) return std::make_unique<gpu::Factory>(card);
  return std::make_unique<cpu::Factory>();
}

}  // namespace infem
