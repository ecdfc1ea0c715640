#include "inference/derivative_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "infem/errors.hpp"
#include "inference/iterate.hpp"

// A Gaussian prior's term is a parabola, whose central differences are exact. It is left out of what is differenced,
// and of the derivatives that errors are relative to, so that a strong prior cannot hide a fault. Any other term stays
// in.
namespace infem {
namespace {

constexpr int most_steps = 8, most_attempts = 20;

struct LineValues {
  double value = 0, slope = 0;
};

LineValues values_along(const InverseProblem& problem, const Linearization& base, const Vector& direction,
                        double step) {
  Vector parameter = base.parameter();
  parameter.add(step, direction);
  const auto point = problem.linearize(std::move(parameter), {.nearby = &base, .trial = true});
  LineValues values{point->misfit(), dot(point->misfit_gradient(), direction)};
  if (!problem.prior().is_quadratic()) {
    const PriorTerm term = problem.prior().term_at(point->parameter());
    values = {values.value + term.value, values.slope + dot(term.gradient, direction)};
  }
  if (!std::isfinite(values.value + values.slope)) throw SolveError("the cost or its gradient is not finite");
  return values;
}

double misfit_curvature(const Linearization& point, const Vector& direction, HessianKind kind) {
  const double curvature = dot(direction, point.apply_misfit_hessian(direction, kind, full_accuracy));
  if (!std::isfinite(curvature)) throw SolveError("a Hessian action is not finite");
  return curvature;
}

/// What is differenced, along the direction.
struct Line {
  double slope = 0, curvature = 0;
  double size = 0;       // of the squared residual, in units of the noise
  double unit_step = 0;  // changes the parameter or the residual by its own size, whichever comes first

  /// A derivative far below its natural size counts as zero, and its error is taken relative to that size.
  [[nodiscard]] double error(double found, double exact, int order) const {
    return std::abs(found - exact) / std::max(std::abs(exact), 0.01 * size / std::pow(unit_step, order));
  }
};

void add_differences(DerivativeCheck& check, const InverseProblem& problem, const Linearization& base,
                     const Vector& direction, const Line& line) {
  check.slope_error = check.curvature_error = std::numeric_limits<double>::infinity();
  std::string failure;
  for (int attempt = 1; attempt <= most_attempts && std::ssize(check.differences) < most_steps; ++attempt) {
    const double step = line.unit_step * std::pow(0.1, attempt);
    try {
      const LineValues ahead = values_along(problem, base, direction, step);
      const LineValues behind = values_along(problem, base, direction, -step);
      const double slope = (ahead.value - behind.value) / (2 * step);
      const double curvature = (ahead.slope - behind.slope) / (2 * step);
      check.differences.push_back({.step = step,
                                   .slope = slope + (check.slope - line.slope),
                                   .slope_error = line.error(slope, line.slope, 1),
                                   .curvature = curvature + (check.curvature - line.curvature),
                                   .curvature_error = line.error(curvature, line.curvature, 2)});
    } catch (const SolveError& error) {
      failure = error.what();
      continue;
    }
    const FiniteDifference& last = check.differences.back();
    const bool improved = last.slope_error < check.slope_error || last.curvature_error < check.curvature_error;
    check.slope_error = std::min(check.slope_error, last.slope_error);
    check.curvature_error = std::min(check.curvature_error, last.curvature_error);
    if (check.passed() && !improved) break;  // rounding has taken over
  }
  if (check.differences.empty()) {
    throw SolveError(fmt::format("no step along the direction could be solved, however short: {}", failure));
  }
}

}  // namespace

DerivativeCheck check_derivatives(const InverseProblem& problem, const Vector& parameter, const Vector& direction) {
  const double direction_size = largest_magnitude(direction);
  if (direction_size == 0 || !std::isfinite(direction_size)) {
    throw InputError("the direction must be finite, and not zero at every node");
  }
  const Prior& prior = problem.prior();
  const Iterate base(problem, parameter, {});
  const Linearization& point = *base.point();
  const Vector gradient = base.gradient();
  const auto prior_curvature = [&](HessianKind kind) {
    return dot(direction, prior.hessian_at(parameter, kind).multiply(direction));
  };
  const double gauss_newton = misfit_curvature(point, direction, HessianKind::gauss_newton);

  Line line{.slope = dot(point.misfit_gradient(), direction),
            .curvature = misfit_curvature(point, direction, HessianKind::full),
            .size = std::max(2 * base.misfit(), 1.0)};
  const double parameter_size = std::max(largest_magnitude(parameter), largest_magnitude(prior.sample(0)));
  line.unit_step = std::min(parameter_size / direction_size, std::sqrt(line.size / std::abs(gauss_newton)));

  DerivativeCheck check{.cost = base.cost(),
                        .misfit = base.misfit(),
                        .regularization = base.regularization(),
                        .gradient_norm = problem.gradient_norm(gradient),
                        .slope = dot(gradient, direction),
                        .curvature = line.curvature + prior_curvature(HessianKind::full),
                        .gauss_newton_curvature = gauss_newton + prior_curvature(HessianKind::gauss_newton),
                        .differences = {}};
  if (!prior.is_quadratic()) {
    line.slope = check.slope;
    line.curvature = check.curvature;
  }
  add_differences(check, problem, point, direction, line);
  return check;
}

}  // namespace infem
