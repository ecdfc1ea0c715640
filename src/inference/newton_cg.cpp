#include "inference/newton_cg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "infem/errors.hpp"
#include "inference/approach.hpp"
#include "inference/hessian_choice.hpp"
#include "inference/iterate.hpp"
#include "inference/line_search.hpp"
#include "inference/newton_system.hpp"

namespace infem {
namespace {

using Stop = MapResult::Stop;

// Every CG solve starts by finding the large eigenvalues again, so a few good steps cost less than many loose ones.
constexpr double loosest_reduction = 0.1, tightest_reduction = 1e-6;
// A coarse level's Hessian, or an earlier step's directions, make digits cheap.
constexpr double first_coarse_reduction = 0.01, loosest_recycled_reduction = 0.02;
constexpr double poor_model_error = 0.3;

class NewtonCg {
 public:
  NewtonCg(const InverseProblem& problem, const MapOptions& options, LevelLink& link)
      : problem_(problem),
        options_(options),
        link_(link),
        system_(options.plain ? NewtonSystem(problem) : NewtonSystem(problem, link.hessian)),
        choice_(options.gauss_newton_iterations) {}

  MapResult run() {
    is_close_enough_ = start();
    if (options_.memory != nullptr) share(*options_.memory);
    report({});
    while (!has_converged()) {
      if (!may_go_on_) return result(Stop::asked_to, "the callback ended the search");
      if (steps_ >= options_.max_iterations) {
        return result(Stop::iteration_limit,
                      fmt::format("the limit on iterations was reached; raise map.max_iterations{}",
                                  options_.plain ? "" : ", or try map.method = \"plain-newton-cg\""));
      }
      if (idle_steps_ >= max_idle_steps) {
        return result(Stop::line_search_failed,
                      "what is left of the gradient is rounding error of the solves; raise map.rel_tolerance");
      }
      try {
        if (!step()) return result(Stop::line_search_failed, line_search_failure());
      } catch (const SolveError& error) {
        return result(Stop::hessian_solve_failed, fmt::format("a solve for the Newton step failed: {}", error.what()));
      }
    }
    return result(Stop::converged, "");
  }

 private:
  static constexpr int max_idle_steps = 3;

  /// Recycled directions are left out: they are many, and one step brings them back.
  void share(OptimiserMemory& memory) {
    if (memory.saved != nullptr && memory.saved->has("newton_cg/reduction")) {
      reduction_ = memory.saved->number("newton_cg/reduction");
      choice_.restore(*memory.saved);
    }
    memory.write = [this](StateWriter& writer) {
      writer.number("newton_cg/reduction", reduction_);
      choice_.save(writer, steps_);
    };
  }

  /// Returns whether the prior mean is the answer.
  bool start() {
    if (!options_.start || !options_.reference_gradient_norm) {
      const double pull = move_to_prior_mean();
      reference_norm_ = options_.reference_gradient_norm.value_or(gradient_norm_);
      if (gradient_is_noise(pull)) return true;
      first_cost_ = current_->cost();
    } else {
      reference_norm_ = *options_.reference_gradient_norm;
    }
    if (options_.start) {
      current_.reset();
      move_to(Iterate(problem_, approach(problem_, *options_.start, point_tolerance_)));
    } else if (link_.find_start && !take_coarse_start()) {
      link_.hessian.reset();
    }
    lowest_norm_ = gradient_norm_;
    first_cost_ = std::max(first_cost_, current_->cost());
    return false;
  }

  /// Sets the tolerance of states and adjoints, and returns sqrt(gᵀ R⁻¹ g). Their error in the gradient is in
  /// proportion to the data, and the reference only to what the prior mean leaves unexplained.
  double move_to_prior_mean() {
    const double data = std::max(problem_.data_norm(), 1.0);
    const auto tolerance_for = [&](double unexplained) {
      const bool is_coarse = link_.enough_gain > 0;
      const double for_gradient = (is_coarse ? 1e-6 : 1e-3 * options_.rel_tolerance) * unexplained;
      const double for_cost = (is_coarse ? 1e-6 : 5e-9) * std::sqrt(static_cast<double>(problem_.data_count())) / data;
      return std::clamp(std::min(for_gradient, for_cost), full_accuracy, is_coarse ? 1e-8 : 1e-10);
    };
    for (point_tolerance_ = tolerance_for(1);;) {
      const double used = point_tolerance_;
      move_to(Iterate(problem_, problem_.prior().mean(), {.tolerance = used}));
      const double pull = std::sqrt(problem_.prior().variance(gradient_));
      const double unexplained = std::min(pull, std::sqrt(2 * current_->misfit())) / data;
      point_tolerance_ = tolerance_for(unexplained);
      if (used == full_accuracy || used < 1e-7 * unexplained || link_.enough_gain > 0) return pull;
      point_tolerance_ = full_accuracy;
    }
  }

  /// From the prior mean, if that lowers the cost.
  bool take_coarse_start() {
    try {
      std::optional<Vector> parameter = link_.find_start();
      if (!parameter) return false;
      Iterate trial(problem_, std::move(*parameter),
                    {.nearby = current_->point().get(), .trial = true, .tolerance = point_tolerance_});
      if (trial.cost() >= current_->cost()) return false;
      move_to(std::move(trial));
    } catch (const SolveError&) {
      return false;
    }
    if (link_.hessian) {  // else the start may still be far from the data
      choice_ = HessianChoice(0);
      reduction_ = first_coarse_reduction;
    }
    return true;
  }

  /// At the prior mean. Either the data are fitted to 1e-7 of their noise, or the most that a step could gain,
  /// gᵀR⁻¹g / 2, is below the last digit of the cost.
  [[nodiscard]] bool gradient_is_noise(double pull) const {
    const double squared_residual = 2 * current_->misfit();
    return squared_residual <= 1e-14 * static_cast<double>(problem_.data_count()) ||
           pull * pull <= 1e-16 * squared_residual;
  }

  void move_to(Iterate iterate) {
    Vector gradient = iterate.gradient();
    gradient_norm_ = problem_.stopping_norm(gradient);
    gradient_ = std::move(gradient);
    current_ = std::move(iterate);
  }

  bool step() {
    if (choice_.next(steps_, gradient_norm_) == HessianKind::full) {
      if (try_step(HessianKind::full)) return true;
      choice_.record_failure(steps_, gradient_norm_);
    }
    return try_step(HessianKind::gauss_newton);
  }

  bool try_step(HessianKind kind) {
    const Forcing forcing{.reduction = reduction_,
                          .final_norm = link_.enough_gain > 0 ? 0 : target_norm() / 2,
                          .gradient_norm = gradient_norm_};
    NewtonDirection direction = system_.solve(*current_->point(), kind, gradient_, forcing);
    if (direction.indefinite && kind == HessianKind::full) return false;
    const double slope = dot(gradient_, direction.step);
    solve_failure_.clear();
    if (!(slope < 0)) return false;
    LineSearchResult search = search_line(problem_, *current_, direction.step, slope, point_tolerance_,
                                          [&](const Iterate& trial) { return correction(trial); });
    solve_failure_ = search.solve_failure;
    if (!search.accepted) return false;

    const double cost_before = current_->cost();
    Vector model_error = std::move(direction.model_gradient);
    move_to(std::move(*search.accepted));
    model_error.add(-1, gradient_);
    slow_steps_ = cost_before - current_->cost() < link_.enough_gain * cost_before ? slow_steps_ + 1 : 0;
    is_close_enough_ = link_.enough_gain > 0 &&
                       (slow_steps_ == 2 || (search.step_length == 1 && -slope < 2 * link_.enough_gain * cost_before));
    if (!has_converged()) review(kind, system_.review_step(std::move(direction), search.step_length, model_error));
    choice_.record_step(cost_before, current_->cost());
    record_progress(-slope / cost_before);
    ++steps_;
    report({.step_length = search.step_length, .hessian = kind});
    return true;
  }

  /// Eisenstat and Walker's first choice: solve as accurately as the last quadratic model predicted the gradient.
  void review(HessianKind kind, double model_error) {
    reduction_ = std::clamp(model_error, tightest_reduction,
                            system_.recycles() ? loosest_recycled_reduction : loosest_reduction);
    // Newton's own steps crawl along a curved valley.
    if (kind == HessianKind::full && model_error > poor_model_error) choice_.record_failure(steps_, gradient_norm_);
  }

  /// A loose solve moves along the well-informed directions alone, which lead back into the valley.
  [[nodiscard]] std::optional<Vector> correction(const Iterate& trial) {
    if (trial.cost() > first_cost_) return std::nullopt;  // it overshot, and is near no valley
    return system_.correct(*trial.point(), trial.gradient(), loosest_reduction);
  }

  /// Steps that can show in neither the cost nor the gradient are chasing noise.
  void record_progress(double relative_gain) {
    idle_steps_ = relative_gain < 1e-12 && gradient_norm_ >= lowest_norm_ ? idle_steps_ + 1 : 0;
    lowest_norm_ = std::min(lowest_norm_, gradient_norm_);
  }

  void report(NewtonStep row) {
    row.iteration = steps_;
    row.cost = current_->cost();
    row.misfit = current_->misfit();
    row.regularization = current_->regularization();
    row.gradient_norm = gradient_norm_;
    row.cg_iterations = system_.hessian_actions() - std::exchange(reported_actions_, system_.hessian_actions());
    if (options_.on_step) options_.on_step(row);
    if (options_.on_iterate) may_go_on_ = options_.on_iterate(row, current_->point()->parameter());
  }

  [[nodiscard]] bool has_converged() const { return is_close_enough_ || gradient_norm_ <= target_norm(); }
  [[nodiscard]] double target_norm() const { return options_.rel_tolerance * reference_norm_; }

  [[nodiscard]] std::string line_search_failure() const {
    if (!solve_failure_.empty()) return fmt::format("even the shortest step could not be solved: {}", solve_failure_);
    return "no step lowers the cost; check with `infem verify` that the problem is smooth here";
  }

  [[nodiscard]] MapResult result(Stop stop, std::string cause) const {
    if (stop != Stop::converged) {
      cause = fmt::format("the gradient fell to {:.2g} of its reference in {} Newton steps, not to {:.2g}: {}",
                          gradient_norm_ / reference_norm_, steps_, options_.rel_tolerance, cause);
    }
    return {.stop = stop,
            .failure = std::move(cause),
            .point = current_->point(),
            .cost = current_->cost(),
            .misfit = current_->misfit(),
            .regularization = current_->regularization(),
            .gradient_norm = gradient_norm_,
            .reference_gradient_norm = reference_norm_,
            .newton_iterations = steps_,
            .cg_iterations = system_.hessian_actions(),
            .distance_bound = std::sqrt(problem_.prior().variance(gradient_)),
            .informed_directions = system_.latest_actions(),
            .largest_curvature = system_.largest_curvature(),
            .coarse_runs = {}};
  }

  const InverseProblem& problem_;
  const MapOptions& options_;
  LevelLink& link_;
  NewtonSystem system_;
  HessianChoice choice_;
  std::optional<Iterate> current_;
  Vector gradient_;
  double gradient_norm_ = 0, reference_norm_ = 0, lowest_norm_ = 0, first_cost_ = 0;
  double reduction_ = loosest_reduction, point_tolerance_ = full_accuracy;
  int steps_ = 0, idle_steps_ = 0, slow_steps_ = 0, reported_actions_ = 0;
  bool is_close_enough_ = false, may_go_on_ = true;
  std::string solve_failure_;
};

}  // namespace

MapResult run_newton_cg(const InverseProblem& problem, const MapOptions& options, LevelLink& link) {
  return NewtonCg(problem, options, link).run();
}

}  // namespace infem
