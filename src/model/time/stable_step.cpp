#include "model/time/stable_step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "form/calculus.hpp"
#include "form/time_derivative.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

Terms moved_at_all_levels(const Pde& pde) {
  std::vector<std::string> levels = pde.variables().states;
  std::ranges::copy(pde.variables().earlier, std::back_inserter(levels));
  return pde.terms().derived([&](const form::Expr& density) { return along_increments(density, levels); });
}

/// Of a symmetric tridiagonal matrix, by bisection on the signs of its pivots. `beside[i]` couples rows i - 1 and i.
double largest_tridiagonal_eigenvalue(const std::vector<double>& diagonal, const std::vector<double>& beside) {
  double below = std::ranges::max(diagonal), above = below + 2 * std::ranges::max(beside);
  for (int round = 0; round < 40; ++round) {
    const double middle = std::midpoint(below, above);
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size() && pivot > 0; ++i) {
      pivot = middle - diagonal[i] - beside[i] * beside[i] / pivot;
    }
    (pivot > 0 ? above : below) = middle;
  }
  return above;
}

/// From below, by Lanczos's method.
double largest_eigenvalue(const std::function<Vector(const Vector&)>& apply, Vector next) {
  constexpr std::size_t most_steps = 40;
  std::vector<double> diagonal, beside;
  Vector current(next.layout());
  while (diagonal.size() < most_steps) {
    const double length = norm(next);
    if (!(length > 0)) break;
    beside.push_back(diagonal.empty() ? 0 : length);
    next.scale(1 / length);
    const Vector previous = std::exchange(current, std::move(next));
    next = apply(current);
    next.add(-beside.back(), previous);
    diagonal.push_back(dot(next, current));
    next.add(-diagonal.back(), current);
  }
  return diagonal.empty() ? 0 : largest_tridiagonal_eigenvalue(diagonal, beside);
}

}  // namespace

StableStep::StableStep(TimeDescription time, const Pde& pde)
    : time_(std::move(time)),
      pde_(pde),
      terms_(moved_at_all_levels(pde)),
      symbols_(form::symbols(terms_.densities())),
      response_(terms_, pde.variables(), pde.state_space()) {}

bool StableStep::depends_on(const std::string& name) const {
  return std::ranges::count(symbols_, name, &form::Symbol::name) > 0;
}

Vector StableStep::response(const FieldValues& at, const Vector& x, const std::array<double, 3>& by_level) const {
  FieldValues moved = at;
  std::array<Vector, 3> increments = {x, x, x};
  std::array<Carriers, 3> held;
  for (int level = 0; level < form::time_levels; ++level) {
    increments[level].scale(by_level[level]);
    held[level] = pde_.state_space().carriers(increments[level]);
    held[level].bind(moved, [&](const std::string& name) {
      return increment_name(level == 0 ? name : form::level_name(name, level));
    });
  }
  return response_.evaluate(moved);
}

void StableStep::fail(const std::string& message) const {
  if (has_passed_) throw SolveError(time_.origin + ": " + message);
  throw InputError(time_.origin + ": " + message);
}

double StableStep::excess(const FieldValues& at) const {
  const StateSpace& space = pde_.state_space();
  Vector scale = Vector::uninitialized(space.layout());
  scale.fill(1);
  scale = response(at, scale, {0.5, 0, 0.5});              // M / step²
  if (!std::isfinite(largest_magnitude(scale))) return 0;  // which the first step reports
  if (space.layout()->communicator().any(std::ranges::any_of(scale.to_host(), [](double mass) { return mass <= 0; }))) {
    fail("the explicit scheme needs a term dt(dt(u)) * test(u) with a positive factor, everywhere and for each state");
  }
  scale.device().square_root_entries(scale.owned());
  scale.device().invert_entries(scale.owned());
  pde_.dirichlet().set_zero(scale);
  const auto scaled_stiffness = [&](Vector x) {
    x.multiply_entries(1, scale, x, 0);
    x = response(at, x, {1, 1, 1});
    x.multiply_entries(1, scale, x, 0);
    return x;
  };
  // The margin covers what Lanczos has yet to find.
  constexpr double margin = 1.01;
  return margin * std::sqrt(std::max(0.0, largest_eigenvalue(scaled_stiffness, space.noise()))) / 2;
}

void StableStep::require_stable(double excess, const std::string& where) const {
  if (excess > 1) {
    fail(
        fmt::format("the step {:.4g} is longer than the {:.4g} at which the explicit scheme is stable{}; take at least "
                    "{:.0f} steps, "
                    "and more if the inversion may find faster waves, or time.scheme = \"newmark\"",
                    time_.step(), time_.step() / excess, where, std::ceil(time_.steps * excess)));
  }
  has_passed_ = true;
}

}  // namespace infem
