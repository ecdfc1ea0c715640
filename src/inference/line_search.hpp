#pragma once

#include <functional>
#include <optional>
#include <string>

#include "inference/iterate.hpp"

namespace infem {

/// Costs that differ by less than this fraction are not compared. It is far above the noise of any sound solver, and a
/// step that gains so little is short enough for the cost to be a parabola along it.
constexpr double cost_resolution = 1e-6;
constexpr double cost_rounding = 1e-12;

struct LineSearchResult {
  std::optional<Iterate> accepted;  ///< Its gradient is known to exist.
  double step_length = 0;
  std::string solve_failure;  ///< Why the last trial could not be solved, if so.
};

/// A step from a rejected trial back to the floor of the valley, if it is worth its cost. May throw SolveError.
using Correction = std::function<std::optional<Vector>(const Iterate&)>;

/// Backtracks from a whole step along `direction`, where the cost's derivative is `slope` < 0, holding one trial at a
/// time. A failed solve shortens the step, and a curved valley bends the line into a parabola. The trials are solved to
/// `tolerance`. Collective.
[[nodiscard]] LineSearchResult search_line(const InverseProblem& problem, const Iterate& from, const Vector& direction,
                                           double slope, double tolerance, const Correction& correct);

}  // namespace infem
