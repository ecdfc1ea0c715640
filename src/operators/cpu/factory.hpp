#pragma once

#include "operators/kernels.hpp"

namespace infem::cpu {

class Factory final : public KernelFactory {
 public:
  [[nodiscard]] std::shared_ptr<const Restriction> restriction(const Space& space, const CellSet& cells) const override;
  [[nodiscard]] std::unique_ptr<FormKernel> make(FormPlan plan) const override;
  [[nodiscard]] std::unique_ptr<BilinearKernel> make(BilinearPlan plan) const override;
  [[nodiscard]] std::unique_ptr<TransferKernel> make(TransferPlan plan) const override;
  [[nodiscard]] std::unique_ptr<AveragingKernel> make(AveragingPlan plan) const override;
};

}  // namespace infem::cpu
