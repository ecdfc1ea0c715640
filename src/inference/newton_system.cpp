#include "inference/newton_system.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/errors.hpp"
#include "inference/projection.hpp"

namespace infem {
namespace {

constexpr int max_iterations = 1000;
// Below this, rounding in the Hessian actions decides the true residual; another Newton step does better.
constexpr double deepest_reduction = 1e-10;
// Where the data are more precise than a coarse level is accurate, its Hessian is worse than none. The true curvature
// then exceeds what it foretells by such a factor in one iteration after another, and not just in a few directions.
constexpr double misjudged_curvature = 25;
constexpr int most_misjudged = 3;

// A function of the size alone, so that iteration counts do not depend on the memory at hand.
double kept_residuals(double dofs) { return std::min(dofs, std::clamp(std::floor(0x1p24 / dofs), 64.0, 400.0)); }

/// The first residuals of CG. They hold the largest eigenvectors, which are the ones that rounding brings back.
class ResidualHistory {
 public:
  explicit ResidualHistory(std::int64_t dofs) : capacity_(kept_residuals(static_cast<double>(dofs))) {}

  void keep(const Vector& residual, const Vector& preconditioned, double norm) {
    if (static_cast<double>(residuals_.size()) >= capacity_) return;
    residuals_.emplace_back(residual).scale(1 / norm);
    preconditioned_.emplace_back(preconditioned).scale(1 / norm);
  }
  void orthogonalize(Vector& residual) const { remove_components({&residual, 1}, residuals_, preconditioned_); }

 private:
  double capacity_;
  std::vector<Vector> residuals_, preconditioned_;
};

/// The residual at which CG stops, in the norm of the preconditioner, which CG knows for free.
class StoppingTest {
 public:
  StoppingTest(const InverseProblem& problem, const Forcing& forcing, const Vector& residual, double norm)
      : problem_(&problem), forcing_(forcing), first_norm_(norm), forced_(forcing.reduction * norm) {
    convert_final_norm(residual, norm);
  }

  [[nodiscard]] double target() const {
    // A last digit or two cost less here than in a new solve, which must find the large eigenvalues again.
    constexpr double within_reach = 30;
    return std::max(deepest_reduction * first_norm_, forced_ < within_reach * final_ ? final_ : forced_);
  }

  /// The step so far lowers the quadratic model by `gain`.
  bool is_met(const Vector& residual, double norm, double gain) {
    // The largest eigenvalues dominate the residual, so it can fall while most of the gain is still to come, and Newton
    // then zigzags. Where H is at least R, no more than norm² / 2 is to come.
    forced_ = std::min(forcing_.reduction * first_norm_, std::sqrt(2 * gain));
    if (norm > 0 && norm <= target()) convert_final_norm(residual, norm);
    return norm <= target();
  }

 private:
  /// The gradient norm costs a mass solve, so it is taken only at the start and when CG is about to stop.
  void convert_final_norm(const Vector& residual, double norm) {
    final_ = forcing_.final_norm * norm / problem_->stopping_norm(residual);
  }

  const InverseProblem* problem_;
  Forcing forcing_;
  double first_norm_, forced_, final_ = 0;
};

}  // namespace

double NewtonSystem::vector_count(double parameter_dofs) { return 2 * kept_residuals(parameter_dofs) + 9; }

// An action's error is its tolerance times the geometric mean of the largest curvature and the direction's own. It
// enters the true residual in proportion to the current one, so later actions may be looser.
double NewtonSystem::action_tolerance(double reduction_left) const {
  constexpr double unknown_curvature = 1e6;
  // The coarse Hessian's norm discounts errors along the largest eigenvectors, so a middling curvature takes their
  // place.
  const double curvature =
      has_coarse() ? std::sqrt(1 + (*coarse_)->largest_eigenvalue()) : largest_curvature_.value_or(unknown_curvature);
  return std::max(1e-12, 0.1 * std::min(reduction_left, 0.1) / std::sqrt(curvature));
}

Preconditioned NewtonSystem::precondition(const Vector& residual) const {
  if (has_coarse()) return (*coarse_)->solve(residual);
  return {problem_->prior().apply_covariance(residual, full_accuracy), residual};
}

double NewtonSystem::residual_norm(const Vector& residual) const {
  return std::sqrt(has_coarse() ? std::abs(dot(residual, precondition(residual).primal))
                                : problem_->prior().variance(residual));
}

NewtonDirection NewtonSystem::solve(const Linearization& point, HessianKind kind, const Vector& gradient,
                                    const Forcing& forcing) {
  const int actions_before = hessian_actions_;
  std::optional<NewtonDirection> direction = iterate(point, kind, gradient, forcing);
  if (has_coarse() && (!direction || hessian_actions_ - actions_before > (*coarse_)->plain_iterations())) {
    largest_curvature_ = 1 + (*coarse_)->largest_eigenvalue();
    coarse_->reset();
  }
  if (!direction) direction = iterate(point, kind, gradient, forcing);
  return std::move(direction).value();
}

std::optional<NewtonDirection> NewtonSystem::iterate(const Linearization& point, HessianKind kind,
                                                     const Vector& gradient, const Forcing& forcing) {
  NewtonDirection result{.step = Vector(point.parameter().layout()), .model_gradient = gradient};
  Vector& residual = result.model_gradient;
  Preconditioned preconditioned = precondition(residual);
  if (has_coarse() && !(dot(residual, preconditioned.primal) > 0)) return std::nullopt;
  double residual_norm = std::sqrt(dot(residual, preconditioned.primal));
  result.first_norm = residual_norm;
  StoppingTest stopping(*problem_, forcing, residual, residual_norm);
  ResidualHistory history(gradient.global_size());

  // The search direction, which points uphill, and R times it.
  Vector search = preconditioned.primal, precision_search = preconditioned.precision_product;
  int misjudged = 0;
  double largest_curvature = 1, gain = 0;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    ++hessian_actions_;
    Vector product = point.apply_misfit_hessian(search, kind, action_tolerance(stopping.target() / residual_norm));
    product.add(1, precision_search);
    const double curvature = dot(search, product), prior_curvature = dot(search, precision_search);
    if (!std::isfinite(curvature)) throw SolveError("a Hessian action is not finite");
    if (curvature <= 0) {
      result.indefinite = true;
      if (iteration > 0) break;
      // The step for the mirrored curvature, but no longer than the prior alone would allow.
      const double length = prior_curvature / std::max(-curvature, prior_curvature);
      result.step.add(-length, search);
      residual.add(-length, product);
      break;
    }
    largest_curvature = std::max(largest_curvature, curvature / prior_curvature);
    largest_curvature_ = std::max(largest_curvature, largest_curvature_.value_or(1));

    history.keep(residual, preconditioned.primal, residual_norm);
    const double length = residual_norm * residual_norm / curvature;
    result.step.add(-length, search);
    residual.add(-length, product);
    history.orthogonalize(residual);
    preconditioned = precondition(residual);
    const double squared_norm = dot(residual, preconditioned.primal),
                 next_norm = std::sqrt(std::max(0.0, squared_norm));
    misjudged = length * misjudged_curvature < 1 ? misjudged + 1 : 0;
    if (has_coarse() && (squared_norm < 0 || misjudged == most_misjudged)) return std::nullopt;
    gain += length * residual_norm * residual_norm / 2;
    if (stopping.is_met(residual, next_norm, gain)) break;

    const double momentum = std::pow(next_norm / residual_norm, 2);
    search.combine(1, preconditioned.primal, momentum);
    precision_search.combine(1, preconditioned.precision_product, momentum);
    residual_norm = next_norm;
  }
  largest_curvature_ = largest_curvature;
  return result;
}

}  // namespace infem
