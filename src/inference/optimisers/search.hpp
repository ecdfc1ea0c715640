#pragma once

#include <functional>
#include <optional>
#include <string>

#include "inference/iterate.hpp"
#include "inference/map_point.hpp"
#include "inference/misfit_hessian.hpp"
#include "inference/optimisers/bounded_step.hpp"

namespace infem {

/// An iterate whose gradient is known to exist, and how it was reached.
struct Move {
  Iterate to;
  double step_length = 1;
  HessianKind hessian = HessianKind::gauss_newton;
  bool is_whole = true;  ///< the first trial was taken
};

/// What the optimisers share: the iterate, when to stop, and the rows of the history. It borrows the problem and the
/// options. Every method that computes is collective.
class Search {
 public:
  struct Method {
    const char* name;
    /// So many steps in a row that show in neither the cost nor the gradient are chasing noise.
    int most_idle_steps;
    /// Empty if no step lowers the cost. Throws SolveError.
    std::function<std::optional<Move>()> step;
  };

  /// Goes to the start, or to the nearest point within the bounds. Throws SolveError.
  Search(const InverseProblem& problem, const MapOptions& options);
  [[nodiscard]] MapResult run(const Method& method);

  [[nodiscard]] const Iterate& current() const { return *current_; }
  [[nodiscard]] const Vector& parameter() const { return current_->point()->parameter(); }
  [[nodiscard]] const Vector& gradient() const { return gradient_; }
  /// Without the part that presses against bounds.
  [[nodiscard]] double gradient_norm() const { return gradient_norm_; }
  [[nodiscard]] int steps() const { return steps_; }
  [[nodiscard]] bool has_bounds() const { return feasible_.has_value(); }
  /// How well the next step's model is to be minimised.
  [[nodiscard]] double reduction() const;

  /// With the cost's Hessian. It borrows both parts.
  [[nodiscard]] QuadraticModel newton_model(const MisfitHessian& misfit, const PriorHessian& prior);
  [[nodiscard]] int hessian_actions() const { return hessian_actions_; }
  [[nodiscard]] double action_tolerance() const;
  /// Within the bounds, if there are any.
  [[nodiscard]] ModelStep minimise(const QuadraticModel& model, double reduction);

  struct Trial {
    Iterate point;
    double change;  ///< of the cost
  };
  /// Empty if it cannot be solved, or changes nothing.
  [[nodiscard]] std::optional<Trial> try_step(const Vector& step);
  /// Precise data confine the parameter to a thin curved valley, which only very short straight steps stay in. This
  /// leads from a `trial` that was refused back to its floor, if that is worth a loose solve. Throws SolveError.
  [[nodiscard]] std::optional<Vector> correction(const Trial& trial, const Vector& step, const PriorHessian& prior);
  /// Empty if the adjoint cannot be solved, so that the point is of no use.
  [[nodiscard]] std::optional<double> slope_at(const Iterate& point, const Vector& direction);

 private:
  void move_to(Iterate iterate);
  [[nodiscard]] Vector within_bounds(const Vector& parameter) const;
  [[nodiscard]] Vector free_gradient() const;
  [[nodiscard]] bool gradient_is_noise() const;
  void report(NewtonStep row);
  [[nodiscard]] MapResult result(const Method& method, MapResult::Stop stop, const std::string& cause) const;

  const InverseProblem& problem_;
  const MapOptions& options_;
  std::optional<FeasibleSet> feasible_;
  Holds holds_;  // of the latest model's minimum
  std::optional<Iterate> current_;
  Vector gradient_;
  double gradient_norm_ = 0, reference_norm_ = 0, first_cost_ = 0;
  std::optional<double> largest_curvature_;  // of the cost's Hessian over the prior's
  int steps_ = 0, hessian_actions_ = 0, reported_actions_ = 0;
  bool is_at_answer_ = false, may_go_on_ = true;
  std::string solve_failure_;  // of the latest trial
};

}  // namespace infem
