// The solution of the state: one linear solve, or Newton's method, if need be within a continuation.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "form/equation.hpp"
#include "infem/errors.hpp"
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

void Pde::refuse(const std::string& fault) const {
  const char* advice = linear_ ? "" : guess_advice;
  if (!fault.empty()) throw InputError(fmt::format("{}: {}{}", origin_, fault, advice));
  const std::string state = states_.size() == 1 ? variables_.states.front() : "the state";
  if (!form::deliberate_nans(terms_.densities()).empty()) {
    throw SolveError("the residual or its derivative is not finite at the first guess of " + state);
  }
  throw InputError(fmt::format(
      "{}: the residual or its derivative is not finite at the first parameter and the first guess of {}; look for "
      "a division by zero, an overflow, or the root or logarithm of a number that is not positive{}",
      origin_, state, advice));
}

std::shared_ptr<const OperatorSolver> Pde::linearize(const FieldValues& at, const Vector& state,
                                                     const Vector& residual) const {
  Jacobian::Options options{.recompute = recompute_};
  if (!checked_) {
    if (!std::isfinite(largest_magnitude(residual))) refuse({});
    options.refuse = [this](const std::string& fault) { refuse(fault); };
  }
  auto solver = jacobian_->at(linear_ ? at : states_.carriers(state).added_to(at), options);
  checked_ = true;
  return solver;
}

// The fields may differ in their units, so each is measured against itself. One whose solution is zero would then never
// settle: it counts only while its step moves the equations by more than their rounding error.
double Pde::relative_change(const FieldValues& at, const Vector& state, const Vector& step) const {
  std::vector<double> changes = states_.largest_magnitudes(step);
  const std::vector<double> sizes = states_.largest_magnitudes(state);
  for (std::size_t i = 0; i < changes.size(); ++i) changes[i] = changes[i] == 0 ? 0 : changes[i] / sizes[i];
  constexpr double settled = 1e-7;
  const auto [least, most] = std::ranges::minmax(changes);
  if (least > settled || most <= settled) return most;
  const Carriers fields = states_.carriers(state);
  const auto effect = [&](const Vector& x, std::size_t field) {
    return largest_magnitude(product(fields.added_to(at), states_.only(field, states_.part(x, field))));
  };
  double scale = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) scale = std::max(scale, effect(state, i));
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (changes[i] > settled && effect(step, i) <= 1e-11 * scale) changes[i] = 0;
  }
  return std::ranges::max(changes);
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
    dirichlet_.check_pins(residual(parameters, solution.state), residual(parameters, dirichlet_.start(parameters)),
                          reporter_);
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
  const Vector load = free_part(residual(at, *start));
  ForwardSolution solution{{}, linearize(at, *start, load)};
  Vector departure;
  if (options.guess != nullptr) {
    departure = *start;
    departure.add(-1, *std::exchange(options.guess, &departure));
    dirichlet_.set_zero(departure);
  }
  solution.state = solution.jacobian->solve(load, options);
  solution.state.combine(1, *start, -1);
  return solution;
}

void Pde::follow_dirichlet_values(const FieldValues& at, Vector& state) const {
  Vector step = dirichlet_.jump(state, at);
  const auto is_slight = [](double jump, double size) { return jump <= 1e-6 * size; };
  if (!std::ranges::equal(states_.largest_magnitudes(step), states_.largest_magnitudes(state), is_slight)) {
    const Vector load = free_part(product(states_.carriers(state).added_to(at), step));
    step.add(-1, linearize(at, state, load)->solve(load, {.tolerance = 1e-6, .give_up_early = true}));
  }
  state.add(1, step);
}

ForwardSolution Pde::solve_nonlinear(const FieldValues& at, Vector state, const SolveOptions& options) const {
  const auto residual_at = [&](const Vector& trial) { return free_part(this->residual(at, trial)); };
  if (dirichlet_.moves()) follow_dirichlet_values(at, state);
  ForwardSolution solution{std::move(state), nullptr};
  Vector residual = residual_at(solution.state);
  double previous_change = std::numeric_limits<double>::infinity();
  const int limit = options.give_up_early ? 25 : 100;
  for (int iteration = 0; iteration < limit; ++iteration) {
    solution.jacobian.reset();
    solution.jacobian = linearize(at, solution.state, residual);
    // The step will be about the square of the last one, and needs no digits beyond its own square or the tolerance.
    const double expected = std::min(previous_change * previous_change, 1e-3);
    const double forcing = std::clamp(0.1 * std::max(expected, options.tolerance / expected), 1e-8, 1e-3);
    const Vector step =
        solution.jacobian->solve(residual, {.tolerance = forcing, .give_up_early = options.give_up_early});
    const double change = relative_change(at, solution.state, step);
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
