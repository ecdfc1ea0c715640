#pragma once

#include <vector>

#include "inference/checkpoints.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// The BFGS matrix B of the latest steps. It starts from a multiple of the prior's precision R, so that it tends to one
/// operator as the mesh is refined. Every method that computes is collective.
class Secants {
 public:
  /// `change` is that of the cost's gradient, and `prior_change` that of the prior's, which is R times the step.
  /// A step along which the cost is not convex is ignored.
  void add(Vector step, Vector change, Vector prior_change);
  [[nodiscard]] bool empty() const { return steps_.empty(); }

  /// B⁻¹ g
  [[nodiscard]] Vector solve(Vector g, const PriorHessian::Product& covariance) const;
  /// The product with B. It borrows this and `precision`.
  [[nodiscard]] PriorHessian::Product product(const PriorHessian::Product& precision) const;

  void save(StateWriter& writer) const;
  /// Unless the state is that of another method.
  void restore(const SavedState& saved);

 private:
  /// The cost's curvature over the prior's along the latest step. The usual yᵀR⁻¹y / sᵀy stays near the largest
  /// eigenvalue, and takes up to three times the steps.
  [[nodiscard]] double scale() const;

  std::vector<Vector> steps_, changes_, prior_changes_;  // oldest first, and scaled so that step . change = 1
};

}  // namespace infem
