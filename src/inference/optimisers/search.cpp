#include "inference/optimisers/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "infem/errors.hpp"
#include "inference/approach.hpp"
#include "inference/line_search.hpp"

namespace infem {

Search::Search(const InverseProblem& problem, const MapOptions& options) : problem_(problem), options_(options) {
  if (const Bounds* bounds = problem.prior().bounds()) feasible_.emplace(*bounds);
  if (!options.start || !options.reference_gradient_norm) {
    move_to(Iterate(problem, within_bounds(problem.prior().mean()), {}));
    is_at_answer_ = gradient_is_noise();
  }
  if (current_) first_cost_ = current_->cost();
  reference_norm_ = options.reference_gradient_norm.value_or(gradient_norm_);
  if (options.start && !is_at_answer_) {
    current_.reset();
    move_to(Iterate(problem, approach(problem, within_bounds(*options.start))));
  }
  first_cost_ = std::max(first_cost_, current_->cost());
  if (feasible_) holds_ = feasible_->pressed(feasible_->touched_by(parameter()), gradient_);
}

MapResult Search::run(const Method& method) {
  using Stop = MapResult::Stop;
  report({});
  double lowest_norm = gradient_norm_;
  for (int idle_steps = 0; !is_at_answer_ && gradient_norm_ > options_.rel_tolerance * reference_norm_;) {
    if (!may_go_on_) return result(method, Stop::asked_to, "the callback ended the search");
    if (steps_ >= options_.max_iterations) {
      return result(method, Stop::iteration_limit, "the limit on iterations was reached; raise map.max_iterations");
    }
    if (idle_steps >= method.most_idle_steps) {
      return result(method, Stop::line_search_failed,
                    "what is left of the gradient is rounding error of the solves; raise map.rel_tolerance");
    }
    std::optional<Move> move;
    solve_failure_.clear();
    try {
      move = method.step();
    } catch (const SolveError& error) {
      return result(method, Stop::hessian_solve_failed, fmt::format("a solve for the step failed: {}", error.what()));
    }
    if (!move) {
      return result(method, Stop::line_search_failed,
                    solve_failure_.empty()
                        ? "no step lowers the cost; check with `infem verify` that the problem is smooth here"
                        : "even the shortest step could not be solved: " + solve_failure_);
    }
    const bool gains = move->to.cost() < (1 - cost_rounding) * current_->cost();
    move_to(std::move(move->to));
    idle_steps = gains || gradient_norm_ < lowest_norm ? 0 : idle_steps + 1;
    lowest_norm = std::min(lowest_norm, gradient_norm_);
    ++steps_;
    report({.step_length = move->step_length, .hessian = move->hessian});
  }
  return result(method, Stop::converged, "");
}

// Superlinear, until the errors of the Hessian actions would call for much tighter solves.
double Search::reduction() const { return std::clamp(std::sqrt(gradient_norm_ / reference_norm_), 1e-3, 0.1); }

// An action's error is its tolerance times the geometric mean of the largest curvature and the direction's own.
double Search::action_tolerance() const {
  constexpr double unknown_curvature = 1e6;
  return std::max(full_accuracy, 0.01 * reduction() / std::sqrt(largest_curvature_.value_or(unknown_curvature)));
}

QuadraticModel Search::newton_model(const MisfitHessian& misfit, const PriorHessian& prior) {
  const auto multiply = [this, &misfit, &prior](const Vector& v) {
    ++hessian_actions_;
    Vector product = misfit.apply(v, action_tolerance());
    const Vector of_prior = prior.multiply(v);
    const double ratio = 1 + std::abs(dot(v, product) / dot(v, of_prior));
    if (std::isfinite(ratio)) largest_curvature_ = std::max(ratio, largest_curvature_.value_or(1));
    product.add(1, of_prior);
    return product;
  };
  return {gradient_, multiply, prior};
}

ModelStep Search::minimise(const QuadraticModel& model, double reduction) {
  if (feasible_) return minimise_within(model, feasible_->steps_from(parameter()), holds_, reduction);
  ModelDescent descent(model, model.origin());
  const bool is_convex = descent.finish(reduction);
  return {std::move(descent.point()), is_convex};
}

std::optional<Search::Trial> Search::try_step(const Vector& step) {
  Vector target = feasible_ ? feasible_->moved(parameter(), step) : parameter();
  if (!feasible_) target.add(1, step);
  if (!differ(target, parameter())) return std::nullopt;  // the step is lost in rounding
  solve_failure_.clear();
  try {
    Iterate point(problem_, std::move(target), {.nearby = current_->point().get(), .trial = true});
    const double slope = dot(gradient_, step), resolved = cost_resolution * current_->cost();
    double change = point.cost() - current_->cost();
    // Near the minimum, the trapezoidal rule on the slopes gives the change without cancellation.
    if (-slope <= resolved && change <= resolved) change = (slope + dot(point.gradient(), step)) / 2;
    return Trial{std::move(point), change};
  } catch (const SolveError& error) {
    solve_failure_ = error.what();
    return std::nullopt;
  }
}

std::optional<Vector> Search::correction(const Trial& trial, const Vector& step, const PriorHessian& prior) {
  if (trial.point.cost() > first_cost_ || -dot(gradient_, step) <= cost_resolution * current_->cost()) return {};
  // The prior's term keeps its quadratic model, since a shorter step is the cure for any fault of that.
  Vector gradient = gradient_;
  gradient.add(-1, current_->point()->misfit_gradient());
  const Vector growth = prior.multiply(step);
  const double prior_change = dot(gradient, step) + dot(growth, step) / 2;
  if (trial.point.misfit() - current_->misfit() + prior_change < 0) return {};
  gradient.add(1, growth);
  gradient.add(1, trial.point.point()->misfit_gradient());

  const MisfitHessian misfit(*trial.point.point(), HessianKind::gauss_newton);
  const QuadraticModel model{gradient, newton_model(misfit, prior).multiply, prior};
  const Vector free = feasible_ ? free_mask(holds_, gradient.layout()) : Vector();
  ModelDescent descent(model, model.origin(), feasible_ ? &free : nullptr);
  descent.finish(1);
  if (norm(descent.point().step) > norm(step)) return {};  // the trial is beyond a parabola's reach
  return std::move(descent.point().step);
}

std::optional<double> Search::slope_at(const Iterate& point, const Vector& direction) {
  try {
    return dot(point.gradient(), direction);
  } catch (const SolveError& error) {
    solve_failure_ = error.what();
    return std::nullopt;
  }
}

void Search::move_to(Iterate iterate) {
  gradient_ = iterate.gradient();
  current_ = std::move(iterate);
  gradient_norm_ = problem_.stopping_norm(free_gradient());
}

Vector Search::within_bounds(const Vector& parameter) const {
  return feasible_ ? feasible_->nearest(parameter) : parameter;
}

Vector Search::free_gradient() const {
  if (!feasible_) return gradient_;
  Vector free = free_mask(feasible_->pressed(feasible_->touched_by(parameter()), gradient_), gradient_.layout());
  free.multiply_entries(1, free, gradient_, 0);
  return free;
}

// Either the data are fitted to 1e-7 of their noise, or the most that a step could gain is below the cost's last digit.
bool Search::gradient_is_noise() const {
  const double squares = 2 * current_->cost();
  return squares <= 1e-14 * static_cast<double>(problem_.data_count()) ||
         problem_.prior().variance(free_gradient()) <= 1e-16 * squares;
}

void Search::report(NewtonStep row) {
  row.iteration = steps_;
  row.cost = current_->cost();
  row.misfit = current_->misfit();
  row.regularization = current_->regularization();
  row.gradient_norm = gradient_norm_;
  row.cg_iterations = hessian_actions_ - std::exchange(reported_actions_, hessian_actions_);
  if (options_.on_step) options_.on_step(row);
  if (options_.on_iterate) may_go_on_ = options_.on_iterate(row, parameter());
}

MapResult Search::result(const Method& method, MapResult::Stop stop, const std::string& cause) const {
  const Prior& prior = problem_.prior();
  MapResult found{.stop = stop,
                  .failure = {},
                  .point = current_->point(),
                  .cost = current_->cost(),
                  .misfit = current_->misfit(),
                  .regularization = current_->regularization(),
                  .gradient_norm = gradient_norm_,
                  .reference_gradient_norm = reference_norm_,
                  .newton_iterations = steps_,
                  .cg_iterations = hessian_actions_,
                  .distance_bound = std::sqrt(prior.variance(free_gradient())),
                  .largest_curvature = prior.is_gaussian() ? largest_curvature_ : std::nullopt,
                  .coarse_runs = {},
                  .method = method.name};
  if (feasible_)
    found.active_bounds = held_count(feasible_->touched_by(parameter()), gradient_.layout()->communicator());
  if (!found.converged()) {
    found.failure = fmt::format("the gradient fell to {:.2g} of its reference in {} steps, not to {:.2g}: {}",
                                gradient_norm_ / reference_norm_, steps_, options_.rel_tolerance, cause);
  }
  return found;
}

}  // namespace infem
