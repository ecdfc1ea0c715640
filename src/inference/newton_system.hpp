#pragma once

#include <cstdint>
#include <optional>

#include "inference/coarse_hessian.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// When CG has done enough.
struct Forcing {
  double reduction = 0;  ///< of the residual, in the norm of the preconditioner
  /// A residual with this gradient norm ends the optimisation. CG stops there, and goes on to there from close by.
  double final_norm = 0;
};

struct NewtonDirection {
  Vector step;              ///< A descent direction in every case.
  Vector model_gradient;    ///< g + H step, the gradient that the quadratic model predicts
  double first_norm = 0;    ///< of g, in the norm of the preconditioner
  bool indefinite = false;  ///< CG stopped at a direction whose curvature was not positive.
};

/// Solves (H_misfit + R) step = -g by reorthogonalised CG, at one point after another.
class NewtonSystem {
 public:
  /// Preconditioned by R⁻¹.
  explicit NewtonSystem(const InverseProblem& problem) : problem_(&problem) {}
  /// Preconditioned by `coarse` whenever that holds a value. It is emptied if it proves to be of no help.
  NewtonSystem(const InverseProblem& problem, std::optional<CoarseHessian>& coarse)
      : problem_(&problem), coarse_(&coarse) {}

  /// Throws SolveError if a Hessian action fails. Collective.
  [[nodiscard]] NewtonDirection solve(const Linearization& point, HessianKind kind, const Vector& gradient,
                                      const Forcing& forcing);
  /// In the norm of the preconditioner. Collective.
  [[nodiscard]] double residual_norm(const Vector& residual) const;
  /// In all solves so far, failed ones too.
  [[nodiscard]] int hessian_actions() const { return hessian_actions_; }

  /// The most parameter-sized vectors that `solve` holds.
  [[nodiscard]] static double vector_count(double parameter_dofs);

 private:
  /// Empty if the coarse Hessian proves indefinite or far off.
  [[nodiscard]] std::optional<NewtonDirection> iterate(const Linearization& point, HessianKind kind,
                                                       const Vector& gradient, const Forcing& forcing);
  [[nodiscard]] double action_tolerance(double reduction_left) const;
  [[nodiscard]] bool has_coarse() const { return coarse_ != nullptr && coarse_->has_value(); }
  [[nodiscard]] Preconditioned precondition(const Vector& residual) const;

  const InverseProblem* problem_;
  std::optional<CoarseHessian>* coarse_ = nullptr;
  std::optional<double> largest_curvature_;  // of pᵀHp / pᵀRp in the latest solve
  int hessian_actions_ = 0;
};

}  // namespace infem
