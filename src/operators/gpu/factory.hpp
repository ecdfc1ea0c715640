#pragma once

#include "operators/gpu/context.hpp"
#include "operators/kernels.hpp"

namespace infem::gpu {

/// The element kernels of a CUDA or OpenCL device. Each is compiled when it first runs, and none waits for the device.
class Factory final : public KernelFactory {
 public:
  explicit Factory(const std::shared_ptr<GpuDevice>& device) : context_(Context::of(device)) {}

  [[nodiscard]] std::shared_ptr<const Restriction> restriction(const Space& space, const CellSet& cells) const override;
  [[nodiscard]] std::unique_ptr<FormKernel> make(FormPlan plan) const override;
  [[nodiscard]] std::unique_ptr<BilinearKernel> make(BilinearPlan plan) const override;
  [[nodiscard]] std::unique_ptr<TransferKernel> make(TransferPlan plan) const override;
  [[nodiscard]] std::unique_ptr<AveragingKernel> make(AveragingPlan plan) const override;

 private:
  std::shared_ptr<Context> context_;
};

}  // namespace infem::gpu
