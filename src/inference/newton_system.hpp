#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inference/coarse_hessian.hpp"
#include "inference/conjugate_directions.hpp"
#include "inference/misfit_hessian.hpp"

namespace infem {

/// When CG has done enough.
struct Forcing {
  double reduction = 0;  ///< of the residual, in the norm of the preconditioner
  /// A residual with this gradient norm ends the optimisation. CG stops there, and goes on to there from close by.
  double final_norm = 0;
  double gradient_norm = 0;  ///< of the right-hand side, if there is a `final_norm`
};

struct NewtonDirection {
  Vector step;              ///< A descent direction in every case.
  Vector model_gradient;    ///< g + H step, the gradient that the quadratic model predicts
  double first_norm = 0;    ///< of g, in the norm of the preconditioner
  double gain = 0;          ///< by which the step lowers the quadratic model
  double prior_length = 0;  ///< of the step, in the norm of R
  int actions = 0;
  bool indefinite = false;  ///< CG stopped at a direction whose curvature was not clearly positive.
  ConjugateDirections directions{};
};

/// Solves (H_misfit + R) step = -g by CG with every direction kept conjugate to the others, at one point after another.
class NewtonSystem {
 public:
  /// Plain: preconditioned by R⁻¹, with two solves for each action.
  explicit NewtonSystem(const InverseProblem& problem) : problem_(&problem) {}
  /// Preconditioned by `coarse` whenever that holds a value, and by recycled directions. `coarse` is emptied if it
  /// proves to be of no help. The Gauss-Newton Hessian comes from sensitivities where they take fewer solves.
  NewtonSystem(const InverseProblem& problem, std::optional<CoarseHessian>& coarse)
      : problem_(&problem), coarse_(&coarse) {}

  /// Throws SolveError if a Hessian action fails. Collective.
  [[nodiscard]] NewtonDirection solve(const Linearization& point, HessianKind kind, const Vector& gradient,
                                      const Forcing& forcing);
  /// A short Gauss-Newton solve at a trial point, likewise.
  [[nodiscard]] Vector correct(const Linearization& point, const Vector& gradient, double reduction);
  /// After a step along `taken`, which missed the new gradient by `model_error`: keeps its directions as the
  /// preconditioner, unless the Hessian has changed too much. Returns the error relative to the old gradient, or
  /// 1 for a step that was shortened.
  /// Collective.
  double review_step(NewtonDirection taken, double step_length, const Vector& model_error);
  [[nodiscard]] bool recycles() const { return !recycled_.empty(); }
  /// Of the Hessian over R, as far as the latest solves or the coarse Hessian have shown it.
  [[nodiscard]] std::optional<double> largest_curvature() const {
    return has_coarse() ? 1 + (*coarse_)->largest_eigenvalue() : largest_curvature_;
  }
  /// In all solves so far, failed ones too.
  [[nodiscard]] int hessian_actions() const { return hessian_actions_; }
  /// In the latest solve and in those that it recycled: the data outweigh the prior in at least so many directions.
  [[nodiscard]] int latest_actions() const { return latest_actions_; }

  /// The most parameter-sized vectors that it holds.
  [[nodiscard]] static double vector_count(double parameter_dofs);

 private:
  /// Falls back to a simpler preconditioner if need be.
  [[nodiscard]] NewtonDirection solve_with(const MisfitHessian& hessian, const Vector& gradient,
                                           const Forcing& forcing);
  /// Empty if the preconditioner proves indefinite or far off.
  [[nodiscard]] std::optional<NewtonDirection> iterate(const MisfitHessian& hessian, const Vector& gradient,
                                                       const Forcing& forcing);
  [[nodiscard]] MisfitHessian hessian_at(const Linearization& point, HessianKind kind, double reduction) const;
  /// `tolerance` is that of R⁻¹.
  [[nodiscard]] Preconditioned precondition(Vector residual, double tolerance) const;
  [[nodiscard]] double preconditioned_norm(const Vector& residual) const;
  [[nodiscard]] double action_tolerance(double reduction_left) const;
  [[nodiscard]] int recycled_count() const;
  [[nodiscard]] bool is_plain() const { return coarse_ == nullptr; }
  [[nodiscard]] bool has_coarse() const { return !is_plain() && coarse_->has_value(); }
  [[nodiscard]] bool has_more_than_prior() const { return has_coarse() || recycles(); }

  const InverseProblem* problem_;
  std::optional<CoarseHessian>* coarse_ = nullptr;
  std::vector<ConjugateDirections> recycled_;  // of one solve each, oldest first
  std::optional<double> largest_curvature_;    // of pᵀHp / pᵀRp in the latest solve that could see it
  int hessian_actions_ = 0, latest_actions_ = 0;
};

}  // namespace infem
