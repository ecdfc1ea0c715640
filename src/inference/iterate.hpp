#pragma once

#include <memory>

#include "model/inverse_problem.hpp"

namespace infem {

/// The cost at one parameter: a linearization of the misfit and the prior's term beside it.
class Iterate {
 public:
  /// The arguments are those of `InverseProblem::linearize`. Throws SolveError, also if the cost is not finite.
  Iterate(const InverseProblem& problem, Vector parameter, const PointOptions& options);
  Iterate(const InverseProblem& problem, std::shared_ptr<const Linearization> point);

  [[nodiscard]] const std::shared_ptr<const Linearization>& point() const { return point_; }
  [[nodiscard]] double misfit() const { return point_->misfit(); }
  [[nodiscard]] double regularization() const { return regularization_; }
  [[nodiscard]] double cost() const { return misfit() + regularization_; }
  /// Of the whole cost. The first call costs the adjoint solve. Throws SolveError, also if it is not finite.
  [[nodiscard]] Vector gradient() const;

 private:
  std::shared_ptr<const Linearization> point_;
  Vector prior_gradient_;
  double regularization_ = 0;
};

}  // namespace infem
