#pragma once

#include <cstdint>
#include <optional>

#include "model/inverse_problem.hpp"

namespace infem {

/// When CG has done enough.
struct Forcing {
  double reduction = 0;  ///< of the residual, in the norm of R⁻¹
  /// A residual with this gradient norm ends the optimisation. CG stops there, and goes on to there from close by.
  double final_norm = 0;
};

struct NewtonDirection {
  Vector step;              ///< A descent direction in every case.
  Vector model_gradient;    ///< g + H step, the gradient that the quadratic model predicts
  bool indefinite = false;  ///< CG stopped at a direction whose curvature was not positive.
};

/// Solves (H_misfit + R) step = -g by CG, preconditioned by R⁻¹ and reorthogonalised, at one point after another.
class NewtonSystem {
 public:
  explicit NewtonSystem(const InverseProblem& problem) : problem_(&problem) {}

  /// Throws SolveError if a Hessian action fails. Collective.
  [[nodiscard]] NewtonDirection solve(const Linearization& point, HessianKind kind, const Vector& gradient,
                                      const Forcing& forcing);
  /// In all solves so far, failed ones too.
  [[nodiscard]] int hessian_actions() const { return hessian_actions_; }

  /// The most parameter-sized vectors that `solve` holds.
  [[nodiscard]] static double vector_count(double parameter_dofs);

 private:
  [[nodiscard]] double action_tolerance(double reduction_left) const;

  const InverseProblem* problem_;
  std::optional<double> largest_curvature_;  // of pᵀHp / pᵀRp in the latest solve
  int hessian_actions_ = 0;
};

}  // namespace infem
