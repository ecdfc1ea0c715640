#pragma once

#include <memory>
#include <vector>

#include "operators/stored_operator.hpp"

namespace infem {

/// Makes a cheaper operator in single precision from a stored one, by sharing out each weighted coefficient among the
/// nearest points of the smallest full rule of the coarse space. The shares are positive and sum to one, so definite
/// operators stay definite at any contrast, and no form, field or geometry is needed on coarse levels. Gradient terms
/// on straight simplices of low order are condensed instead, which is exact.
class Coarsening {
 public:
  /// `space` is on the mesh of `fine`, at its order or a lower one, or on the next coarser mesh of tensor-product
  /// cells. The terms of the result are `factor` times those of `fine`. Collective.
  Coarsening(const OperatorPattern& fine, const std::shared_ptr<const FieldSpace>& space, double factor = 1);

  [[nodiscard]] const std::shared_ptr<const OperatorPattern>& pattern() const { return pattern_; }
  /// With the coefficients times `scale`.
  [[nodiscard]] StoredOperator apply(const StoredOperator& fine, double scale = 1) const;

 private:
  std::shared_ptr<const OperatorPattern> pattern_;
  std::vector<std::unique_ptr<AveragingKernel>> kernels_;
};

}  // namespace infem
