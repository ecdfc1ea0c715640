// The solution of the state: one linear solve, or Newton's method, if need be within a continuation.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <limits>

#include "form/equation.hpp"
#include "infem/errors.hpp"
#include "model/free_level.hpp"
#include "model/pde.hpp"

namespace infem {
namespace {

constexpr const char* guess_advice =
    ". The PDE is nonlinear, so the cause may be where Newton's method starts; pde.initial_guess sets that, and "
    "pde.continuation leads up to a hard problem";

/// Gives an adjustable field its own value back, however a continuation ends.
class Restore {
 public:
  Restore(const ModelMesh& mesh, const Continuation& continuation) : mesh_(mesh), continuation_(continuation) {}
  Restore(const Restore&) = delete;
  Restore& operator=(const Restore&) = delete;
  ~Restore() { mesh_.adjust(continuation_.constant, continuation_.to); }

 private:
  const ModelMesh& mesh_;
  const Continuation& continuation_;
};

}  // namespace

/// The Jacobian or its transpose with nothing stored at the points. It must not outlive the PDE.
class Pde::JacobianProduct final : public Operator {
 public:
  JacobianProduct(const Pde& pde, const LinearForm& form, const FieldValues& at) : pde_(pde), form_(form) {
    for (const auto& [name, vector] : at) {
      if (name != pde.variables_.state || !pde.linear_) at_[name] = &(copies_[name] = *vector);
    }
  }

  void apply(const Vector& x, Vector& y) const override {
    at_[increment_name(pde_.variables_.state)] = &x;
    form_.evaluate(at_, y);
    pde_.dirichlet_.constraints()->set_zero(y);
  }

 private:
  const Pde& pde_;
  const LinearForm& form_;
  std::map<std::string, Vector> copies_;
  mutable FieldValues at_;
};

void Pde::require_solvable(const StoredOperator& jacobian, const Vector& residual) const {
  const std::string& state = variables_.state;
  const char* advice = linear_ ? "" : guess_advice;
  if (!std::isfinite(largest_magnitude(residual) + jacobian.largest_coefficient())) {
    if (!form::deliberate_nans(terms_.densities()).empty()) {
      throw SolveError("the residual or its derivative is not finite at the first guess of " + state);
    }
    throw InputError(fmt::format(
        "{}: the residual or its derivative is not finite at the first parameter and the first guess of {}; look for "
        "a division by zero, an overflow, or the root or logarithm of a number that is not positive{}",
        origin_, state, advice));
  }
  const char* where = mesh_.mesh().body_count > 1 ? " on one of the mesh's separate bodies" : "";
  if (has_free_level(jacobian)) {
    throw InputError(fmt::format(
        "{}: nothing fixes the level of {}: {}has only flux conditions{}, so its solution is not unique; add a "
        "[[pde.dirichlet]] condition on faces or `at` a point, or a term in {} itself on a boundary or in the cells{}",
        origin_, state, state_space()->space().components > 1 ? "one of its components " : "the PDE ", where, state,
        advice));
  }
  if (has_free_rotation(jacobian)) {
    throw InputError(fmt::format(
        "{}: nothing keeps {} from rotating as a rigid body{}, so its solution is not unique; fix a further component "
        "with [[pde.dirichlet]], on faces or `at` a point{}",
        origin_, state, where, advice));
  }
}

std::shared_ptr<const LinearSolver> Pde::linearize(const FieldValues& at, const Vector& residual) const {
  StoredOperator jacobian = jacobian_.at(at);
  if (!checked_) require_solvable(jacobian, residual);
  checked_ = true;
  if (!recompute_ || solver_plan_->is_direct() || solver_plan_->device() != state_space()->device()) {
    return std::make_shared<LinearSolver>(solver_plan_, std::move(jacobian));
  }
  return std::make_shared<LinearSolver>(
      solver_plan_, std::move(jacobian), std::make_shared<JacobianProduct>(*this, jacobian_product_, at),
      is_symmetric() ? nullptr : std::make_shared<JacobianProduct>(*this, transposed_product_, at));
}

ForwardSolution Pde::solve(const FieldValues& parameters, const SolveOptions& options) const {
  const Vector* guess = options.guess;
  ForwardSolution solution;
  try {
    if (linear_) {
      solution = solve_linear(parameters, options);
    } else if (guess == nullptr && continuation_) {
      solution = solve_by_continuation(parameters, options.tolerance);
    } else {
      solution = solve_nonlinear(parameters, guess != nullptr ? *guess : dirichlet_.start(parameters), options);
    }
  } catch (const SolveError& error) {
    if (const std::string advice = form::deliberate_nans(terms_.densities()); !advice.empty()) {
      throw SolveError(fmt::format("{}: {}. {}", origin_, error.what(), advice));
    }
    if (guess != nullptr) throw;
    throw SolveError(
        fmt::format("{}: {}. Check that no coefficient vanishes or changes sign at the first {}, which in a run is the "
                    "prior's mean; a coefficient exp({}) never does{}",
                    origin_, error.what(), fmt::join(variables_.parameters, ", "), variables_.parameters.front(),
                    linear_ ? "" : guess_advice));
  }
  if (dirichlet_.has_pins() && !std::exchange(pins_checked_, true)) {
    dirichlet_.check_pins(residual_.evaluate(with_state(parameters, solution.state)),
                          residual_.evaluate(with_state(parameters, dirichlet_.start(parameters))), reporter_);
  }
  return solution;
}

ForwardSolution Pde::solve_linear(const FieldValues& at, SolveOptions options) const {
  const Vector* start = &dirichlet_.start(at);
  Vector moved;
  if (dirichlet_.moves()) {
    moved = dirichlet_.jump(*start, at);
    moved.add(1, *start);
    start = &moved;
  }
  const FieldValues at_start = with_state(at, *start);
  const Vector residual = free_part(residual_.evaluate(at_start));
  ForwardSolution solution{{}, linearize(at_start, residual)};
  Vector departure;
  if (options.guess != nullptr) {
    departure = *start;
    departure.add(-1, *std::exchange(options.guess, &departure));
    dirichlet_.constraints()->set_zero(departure);
  }
  solution.state = solution.jacobian->solve(residual, options);
  solution.state.combine(1, *start, -1);
  return solution;
}

void Pde::follow_dirichlet_values(const FieldValues& at, Vector& state) const {
  Vector step = dirichlet_.jump(state, at);
  if (largest_magnitude(step) > 1e-6 * largest_magnitude(state)) {
    const FieldValues before = with_state(at, state);
    const Vector load = free_part(product(jacobian_product_, before, step));
    step.add(-1, linearize(before, load)->solve(load, {.tolerance = 1e-6, .give_up_early = true}));
  }
  state.add(1, step);
}

ForwardSolution Pde::solve_nonlinear(const FieldValues& at, Vector state, const SolveOptions& options) const {
  const auto residual_at = [&](const Vector& trial) { return free_part(residual_.evaluate(with_state(at, trial))); };
  if (dirichlet_.moves()) follow_dirichlet_values(at, state);
  ForwardSolution solution{std::move(state), nullptr};
  Vector residual = residual_at(solution.state);
  double previous_change = std::numeric_limits<double>::infinity();
  const int limit = options.give_up_early ? 25 : 100;
  for (int iteration = 0; iteration < limit; ++iteration) {
    solution.jacobian.reset();
    solution.jacobian = linearize(with_state(at, solution.state), residual);
    // The step will be about the square of the last one, and needs no digits beyond its own square or the tolerance.
    const double expected = std::min(previous_change * previous_change, 1e-3);
    const double forcing = std::clamp(0.1 * std::max(expected, options.tolerance / expected), 1e-8, 1e-3);
    const Vector step =
        solution.jacobian->solve(residual, {.tolerance = forcing, .give_up_early = options.give_up_early});
    const double size = largest_magnitude(step);
    const double change = size == 0 ? 0 : size / largest_magnitude(solution.state);
    // A step this small leaves the Jacobian as it is. Rounding error shows as small steps that stop shrinking.
    if (change <= options.tolerance || (change <= 1e-9 && change > previous_change / 2)) {
      solution.state.add(-1, step);
      return solution;
    }
    previous_change = change;
    const double start = norm(residual);
    for (double length = 1;; length /= 2) {
      if (length < 1e-10) throw SolveError("Newton's method for the state found no step that lowers the residual");
      Vector trial = solution.state;
      trial.add(-length, step);
      residual = residual_at(trial);
      if (change > 1e-7 && !(norm(residual) <= (1 - 1e-4 * length) * start)) continue;
      solution.state = std::move(trial);
      break;
    }
  }
  throw SolveError(fmt::format("Newton's method for the state did not converge in {} steps", limit));
}

ForwardSolution Pde::solve_by_continuation(const FieldValues& at, double tolerance) const {
  const auto& [constant, from, to, steps] = *continuation_;
  const Restore restore(mesh_, *continuation_);
  mesh_.adjust(constant, from);
  ForwardSolution solution = solve_nonlinear(at, dirichlet_.start(at), {.tolerance = tolerance});
  const double longest = 1.0 / steps;
  for (double done = 0, length = longest; done < 1;) {
    const double next = done + length > 1 - 1e-9 ? 1 : done + length;
    mesh_.adjust(constant, std::lerp(from, to, next));
    solution.jacobian.reset();
    try {
      solution = solve_nonlinear(at, solution.state, {.tolerance = tolerance, .give_up_early = true});
      done = next;
      length = std::min(longest, 2 * length);
    } catch (const SolveError& error) {
      length = (next - done) / 2;
      if (length > 1e-3 * longest) continue;
      throw SolveError(
          fmt::format("the continuation from {0} = {1} to {2} got no further than {0} = {3:.6g}, beyond "
                      "which there may be no solution: {4}",
                      constant, from, to, std::lerp(from, to, done), error.what()));
    }
  }
  return solution;
}

}  // namespace infem
