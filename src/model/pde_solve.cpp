// The solution of the state: one linear solve, or Newton's method, if need be within a continuation.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "form/equation.hpp"
#include "infem/errors.hpp"
#include "model/pde.hpp"
#include "model/state/balance.hpp"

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

ForwardSolutions Pde::solve(std::span<const FieldValues> ats, std::span<const Vector* const> guesses,
                            std::shared_ptr<const OperatorSolver> jacobian, const SolveOptions& options) const {
  const FieldValues& first = ats.front();
  ForwardSolutions solutions;
  try {
    if (linear_) {
      solutions = solve_linear(ats, guesses, std::move(jacobian), options);
    } else {
      for (std::size_t i = 0; i < ats.size(); ++i) {
        Solution solution = !guesses.empty() ? solve_nonlinear(ats[i], *guesses[i], options)
                            : continuation_  ? solve_by_continuation(ats[i], options.tolerance)
                                             : solve_nonlinear(ats[i], dirichlet_.start(ats[i]), options);
        solutions.states.push_back(std::move(solution.state));
        solutions.jacobian = std::move(solution.jacobian);
      }
    }
  } catch (const SolveError& error) {
    if (const std::string advice = form::deliberate_nans(terms_.densities()); !advice.empty()) {
      throw SolveError(fmt::format("{}: {}. {}", origin_, error.what(), advice));
    }
    if (!guesses.empty()) throw;
    throw SolveError(
        fmt::format("{}: {}. Check that no coefficient vanishes or changes sign at the first {}, which in a run is the "
                    "prior's mean; a coefficient exp({}) never does{}",
                    origin_, error.what(), fmt::join(variables_.parameters, ", "), variables_.parameters.front(),
                    linear_ ? "" : guess_advice));
  }
  if (std::exchange(pins_checked_, true)) return solutions;
  check_balances(
      states_, solutions.states.front(), dirichlet_.start(first),
      [&](const Vector& state) { return residual(first, state); }, reporter_);
  if (dirichlet_.has_pins()) {
    dirichlet_.check_pins(residual(first, solutions.states.front()), residual(first, dirichlet_.start(first)),
                          reporter_);
  }
  return solutions;
}

Vector Pde::with_fixed_entries(const FieldValues& at, const Vector& state) const {
  Vector result = state;
  result.add(-1, dirichlet_.start(at));
  dirichlet_.set_zero(result);
  result.add(1, dirichlet_.start(at));
  return result;
}

ForwardSolutions Pde::solve_linear(std::span<const FieldValues> ats, std::span<const Vector* const> guesses,
                                   std::shared_ptr<const OperatorSolver> jacobian, SolveOptions options) const {
  const Vector& common = dirichlet_.start(ats.front());
  std::vector<Vector> moved(dirichlet_.moves() ? ats.size() : 0);
  for (std::size_t i = 0; i < moved.size(); ++i) {
    moved[i] = dirichlet_.moving().jump(common, ats[i]);
    moved[i].add(1, common);
  }
  const auto start = [&](std::size_t i) -> const Vector& { return moved.empty() ? common : moved[i]; };
  std::vector<FieldValues> at_starts;
  std::vector<Carriers> held;
  for (std::size_t i = 0; i < ats.size(); ++i) {
    if (i == 0 || !moved.empty()) held.push_back(states_.carriers(start(i)));
    at_starts.push_back(held.back().added_to(ats[i]));
  }
  std::vector<Vector> loads = residual_.evaluate_each(at_starts);
  held.clear();
  for (Vector& load : loads) dirichlet_.set_zero(load);
  if (!jacobian) jacobian = linearize(ats.front(), start(0), loads.front());

  std::vector<Vector> departures;
  for (std::size_t i = 0; i < guesses.size() && !solver_plan().is_direct(); ++i) {
    departures.emplace_back(start(i)).add(-1, *guesses[i]);
    dirichlet_.set_zero(departures.back());
  }
  options.guess = departures.empty() ? nullptr : departures.data();
  std::vector<Vector> states = jacobian->solve(loads, options);
  for (std::size_t i = 0; i < states.size(); ++i) states[i].combine(1, start(i), -1);
  return {std::move(states), std::move(jacobian)};
}

void Pde::follow_dirichlet_values(const FieldValues& at, Vector& state) const {
  Vector step = dirichlet_.moving().jump(state, at);
  const auto is_slight = [](double jump, double size) { return jump <= 1e-6 * size; };
  if (!std::ranges::equal(states_.largest_magnitudes(step), states_.largest_magnitudes(state), is_slight)) {
    const Vector load = free_part(product(states_.carriers(state).added_to(at), step));
    step.add(-1, linearize(at, state, load)->solve(load, {.tolerance = 1e-6, .give_up_early = true}));
  }
  state.add(1, step);
}

Pde::Solution Pde::solve_nonlinear(const FieldValues& at, Vector state, const SolveOptions& options) const {
  const auto residual_at = [&](const Vector& trial) { return free_part(this->residual(at, trial)); };
  if (dirichlet_.moves()) follow_dirichlet_values(at, state);
  Solution solution{std::move(state), nullptr};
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

Pde::Solution Pde::solve_by_continuation(const FieldValues& at, double tolerance) const {
  const auto& [constant, from, to, steps] = *continuation_;
  const Restore restore(mesh_, *continuation_);
  mesh_.adjust(constant, from);
  Solution solution = solve_nonlinear(at, dirichlet_.start(at), {.tolerance = tolerance});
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
