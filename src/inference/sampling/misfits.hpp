#pragma once

#include <memory>

#include "model/inverse_problem.hpp"

// The misfits that a chain evaluates. Every method that computes is collective, and throws SolveError.
namespace infem {

/// Starts every solve from the solution at one anchor, never from the chain's last. So the misfit is a function of the
/// parameter alone, as Metropolis' rule assumes, and a chain that is resumed repeats every bit.
class AnchoredMisfit {
 public:
  /// `problem` must outlive this.
  AnchoredMisfit(const InverseProblem& problem, Vector anchor, bool needs_gradients);

  [[nodiscard]] const Linearization& anchor() const { return *anchor_; }
  /// A solve that stalls is given up early.
  [[nodiscard]] std::shared_ptr<const Linearization> at(Vector parameter) const;

 private:
  const InverseProblem* problem_;
  double tolerance_;
  std::shared_ptr<const Linearization> anchor_;
};

/// A coarse level's misfit as a function of the fine parameter, tilted to have the fine gradient at the anchor.
class CoarseMisfit {
 public:
  /// `fine` must outlive this. `anchor` is one of its linearizations.
  CoarseMisfit(CoarseLevel level, const InverseProblem& fine, const Linearization& anchor);

  /// Up to a constant. Sets `gradient` unless that is null.
  double at(const Vector& parameter, Vector* gradient) const;

 private:
  [[nodiscard]] Vector on_fine_level(const Vector& gradient) const;

  CoarseLevel level_;
  const InverseProblem* fine_;
  AnchoredMisfit misfit_;
  Vector anchor_, tilt_;
};

/// The L2 projection of a parameter of `fine` on the level right below it.
[[nodiscard]] Vector project_on(const CoarseLevel& level, const InverseProblem& fine, const Vector& parameter);

}  // namespace infem
