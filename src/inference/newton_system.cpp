#include "inference/newton_system.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr int max_iterations = 1000;
// Below this, rounding in the Hessian actions decides the true residual; another Newton step does better.
constexpr double deepest_reduction = 1e-10;
// A last digit or two cost less in this solve than in a new one, which must find the large eigenvalues again.
constexpr double within_reach = 30;
// Where the data are more precise than a coarse level is accurate, its Hessian is worse than none. The true curvature
// then exceeds what it foretells by such a factor in one iteration after another, and not just in a few directions.
constexpr double misjudged_curvature = 25;
constexpr int most_misjudged = 3;

// Recycled directions help until the sensitivities have turned by about the prior's own size. A step's error in the
// gradient, over its length in the norm of R, measures that.
constexpr double largest_recycled_change = 0.7;

/// How many directions are kept, recycled ones included. The first of a solve hold the largest eigenvectors, which are
/// the ones that rounding brings back. A function of the size alone, so that counts do not depend on the memory at
/// hand.
double kept_directions(double dofs) { return std::min(3 * dofs, std::clamp(std::floor(0x1p24 / dofs), 48.0, 600.0)); }

int kept_directions(const Vector& parameter) {
  return static_cast<int>(kept_directions(static_cast<double>(parameter.global_size())));
}

/// The residual at which CG stops, in the norm of the preconditioner, which CG knows for free.
class StoppingTest {
 public:
  StoppingTest(const InverseProblem& problem, const Forcing& forcing, double norm, bool recycles)
      : problem_(&problem),
        forcing_(forcing),
        first_norm_(norm),
        forced_(forcing.reduction * norm),
        recycles_(recycles) {
    if (forcing.final_norm > 0) final_ = forcing.final_norm * norm / forcing.gradient_norm;
  }

  [[nodiscard]] double target() const {
    return std::max(deepest_reduction * first_norm_, forced_ < within_reach * final_ ? final_ : forced_);
  }

  /// The step so far lowers the quadratic model by `gain`.
  bool is_met(const Vector& residual, double norm, double gain) {
    // The largest eigenvalues dominate the residual, so it can fall while most of the gain is still to come, and Newton
    // then zigzags. Where H is at least R, no more than norm² / 2 is to come.
    forced_ = std::min(forcing_.reduction * first_norm_, std::sqrt(2 * gain));
    // The gradient norm costs a solve, so it is taken only when CG is about to stop.
    if (forcing_.final_norm > 0 && norm > 0 && norm <= target()) {
      final_ = forcing_.final_norm * norm / problem_->stopping_norm(residual);
    }
    if (!recycles_ || norm > target() || norm <= std::max(final_, deepest_reduction * first_norm_))
      return norm <= target();
    // The norm of recycled directions hides a misfit along the largest eigenvectors, which would spoil the next
    // Hessian.
    return problem_->prior().variance(residual) <= 2 * gain;
  }

 private:
  const InverseProblem* problem_;
  Forcing forcing_;
  double first_norm_, forced_, final_ = 0;
  bool recycles_;
};

}  // namespace

double NewtonSystem::vector_count(double parameter_dofs) {
  return ConjugateDirections::vectors_each * kept_directions(parameter_dofs) + 9;
}

// An action's error is its tolerance times the geometric mean of the largest curvature and the direction's own. It
// enters the true residual in proportion to the current one, so later actions may be looser.
double NewtonSystem::action_tolerance(double reduction_left) const {
  constexpr double unknown_curvature = 1e6;
  const double largest = largest_curvature().value_or(unknown_curvature);
  // A better preconditioner's norm discounts errors along the largest eigenvectors, so a middling curvature counts.
  const double curvature = has_more_than_prior() ? std::sqrt(largest) : largest;
  return std::max(full_accuracy, 0.1 * std::min(reduction_left, 0.1) / std::sqrt(curvature));
}

// The limited-memory BFGS update of the prior or the coarse Hessian, by a whole solve at a time.
Preconditioned NewtonSystem::precondition(Vector residual, double tolerance) const {
  std::vector<std::vector<double>> weights(recycled_.size());
  for (std::size_t i = recycled_.size(); i-- > 0;) weights[i] = recycled_[i].reduce(residual);
  if (has_coarse()) (*coarse_)->discount(residual);
  Preconditioned result{problem_->prior().apply_covariance(residual, std::max(full_accuracy, tolerance)),
                        std::move(residual)};
  for (std::size_t i = 0; i < recycled_.size(); ++i) recycled_[i].conjugate(result, weights[i]);
  return result;
}

double NewtonSystem::preconditioned_norm(const Vector& residual) const {
  return std::sqrt(std::abs(dot(residual, precondition(residual, action_tolerance(1)).primal)));
}

int NewtonSystem::recycled_count() const {
  int count = 0;
  for (const ConjugateDirections& directions : recycled_) count += directions.size();
  return count;
}

double NewtonSystem::review_step(NewtonDirection taken, double step_length, const Vector& model_error) {
  const bool had_recycled = recycles();
  if (!is_plain() && step_length == 1 && !taken.indefinite) {
    const int room = 2 * kept_directions(model_error) / 3 - recycled_count();
    recycled_.emplace_back(std::move(taken.directions)).shrink(room);
    const double error = preconditioned_norm(model_error);
    if (error <= largest_recycled_change * taken.prior_length) return error / std::sqrt(2 * taken.gain);
  }
  recycled_.clear();
  // Without the recycled directions, the norm of the old gradient is not known.
  return had_recycled || step_length < 1 ? 1 : preconditioned_norm(model_error) / taken.first_norm;
}

MisfitHessian NewtonSystem::hessian_at(const Linearization& point, HessianKind kind, double reduction) const {
  const std::int64_t data = problem_->data_count();
  const bool saves_solves = problem_->is_least_squares() && data > 0 && data < 2 * latest_actions_ &&
                            data <= kept_directions(point.parameter());
  if (is_plain() || kind == HessianKind::full || !saves_solves || has_more_than_prior()) return {point, kind};
  return {*problem_, point, action_tolerance(reduction)};
}

NewtonDirection NewtonSystem::solve(const Linearization& point, HessianKind kind, const Vector& gradient,
                                    const Forcing& forcing) {
  NewtonDirection direction = solve_with(hessian_at(point, kind, forcing.reduction), gradient, forcing);
  latest_actions_ = direction.actions + recycled_count();
  return direction;
}

Vector NewtonSystem::correct(const Linearization& point, const Vector& gradient, double reduction) {
  return solve_with({point, HessianKind::gauss_newton}, gradient, {.reduction = reduction}).step;
}

NewtonDirection NewtonSystem::solve_with(const MisfitHessian& hessian, const Vector& gradient, const Forcing& forcing) {
  while (true) {
    std::optional<NewtonDirection> direction = iterate(hessian, gradient, forcing);
    if (!direction && recycles()) {
      recycled_.clear();
    } else if (has_coarse() && (!direction || direction->actions > (*coarse_)->plain_iterations())) {
      largest_curvature_ = largest_curvature();
      coarse_->reset();
      recycled_.clear();
    }
    if (direction) return std::move(*direction);
  }
}

std::optional<NewtonDirection> NewtonSystem::iterate(const MisfitHessian& hessian, const Vector& gradient,
                                                     const Forcing& forcing) {
  NewtonDirection result{.step = Vector(gradient.layout()), .model_gradient = gradient};
  Preconditioned ascent{result.step, result.step};
  Vector& residual = result.model_gradient;
  // R times a direction is taken to be what R⁻¹ was applied to, and the gradient norm weighs that rough error heavily.
  const double prior_margin = forcing.final_norm > 0 ? 1e-3 : 0.1;
  // The search direction points uphill.
  Preconditioned search = precondition(residual, prior_margin * action_tolerance(forcing.reduction / within_reach));
  double squared_norm = dot(residual, search.primal);
  if (has_more_than_prior() && !(squared_norm > 0)) return std::nullopt;
  result.first_norm = std::sqrt(squared_norm);
  StoppingTest stopping(*problem_, forcing, result.first_norm, recycles());
  const int room = kept_directions(gradient) - recycled_count();

  int misjudged = 0;
  double seen = has_more_than_prior() ? largest_curvature_.value_or(1) : 1;
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    ++hessian_actions_;
    ++result.actions;
    const double tolerance = action_tolerance(stopping.target() / std::sqrt(squared_norm));
    result.directions.conjugate(search);
    Vector product = hessian.apply(search.primal, tolerance);
    product.add(1, search.precision_product);
    const double curvature = dot(search.primal, product),
                 prior_curvature = dot(search.primal, search.precision_product);
    if (!std::isfinite(curvature)) throw SolveError("a Hessian action is not finite");
    if (curvature <= 0) {
      result.indefinite = true;
      if (iteration > 0) break;
      // The step for the mirrored curvature, but no longer than the prior alone would allow.
      const double length = prior_curvature / std::max(-curvature, prior_curvature);
      ascent.primal.assign(length, search.primal);
      residual.add(-length, product);
      break;
    }
    seen = std::max(seen, curvature / prior_curvature);
    largest_curvature_ = std::max(seen, largest_curvature_.value_or(1));
    misjudged = squared_norm * misjudged_curvature < curvature ? misjudged + 1 : 0;
    if (has_more_than_prior() && misjudged == most_misjudged) return std::nullopt;

    result.directions.shrink(room - 1);
    result.directions.add(std::move(search), std::move(product), curvature);
    const std::vector<double> weights = result.directions.reduce(residual);
    const double new_gain = weights.back() * weights.back() / 2;
    const double regained = std::inner_product(weights.begin(), weights.end() - 1, weights.begin(), 0.0) / 2;
    // Only errors of the actions leave a gain along the earlier directions. If that is large, they outweigh the
    // smallest curvature.
    result.indefinite = regained > 0.25 * (result.gain + new_gain);
    if (result.indefinite) break;
    result.directions.add_to(ascent, weights);
    result.gain += new_gain + regained;
    search = precondition(residual, prior_margin * tolerance);
    squared_norm = dot(residual, search.primal);
    if (has_more_than_prior() && squared_norm < 0) return std::nullopt;
    if (stopping.is_met(residual, std::sqrt(std::max(0.0, squared_norm)), result.gain)) break;
  }
  largest_curvature_ = seen;
  result.step.assign(-1, ascent.primal);
  result.prior_length = std::sqrt(dot(ascent.primal, ascent.precision_product));
  return result;
}

}  // namespace infem
