#pragma once

#include "operators/operator.hpp"

namespace infem {

/// An approximate inverse. It keeps to its own precision and scale, so that no pass is spent on converting its result.
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;
  [[nodiscard]] virtual Precision precision() const = 0;
  /// The inverse is this times what `apply` gives.
  [[nodiscard]] virtual double scale() const = 0;
  /// For residuals of order 1 or less. Collective.
  [[nodiscard]] virtual std::vector<Vector> apply(std::span<const Vector> residuals) const = 0;
};

}  // namespace infem
