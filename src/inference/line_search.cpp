#include "inference/line_search.hpp"

#include <algorithm>
#include <utility>

#include "base/errors.hpp"

namespace infem {
namespace {

constexpr int max_trials = 30;
constexpr double sufficient_decrease = 1e-4;
constexpr double fastest_shrink = 0.1, slowest_shrink = 0.5;
// Costs that differ by less than this fraction are not compared. It is far above the noise of any sound solver, and a
// step that gains so little is short enough for the cost to be a parabola along it.
constexpr double cost_resolution = 1e-6;
constexpr double cost_rounding = 1e-12;

}  // namespace

LineSearchResult search_line(const InverseProblem& problem, const Iterate& from, const Vector& direction,
                             double slope) {
  const double resolution = cost_resolution * from.cost();
  const bool judge_by_slope = -slope <= resolution;
  LineSearchResult result;
  double length = 1;
  for (int trials = 0; trials < max_trials; ++trials) {
    if (!judge_by_slope && -slope * length < cost_rounding * from.cost()) break;
    double shrink = fastest_shrink;
    try {
      Vector parameter = from.point()->parameter();
      parameter.add(length, direction);
      Iterate trial(problem, std::move(parameter), from.point().get(), true);
      result.solve_failure.clear();

      double change = trial.cost() - from.cost();
      // The trapezoidal rule on the slopes gives the change without cancellation: Hager and Zhang's approximate test.
      if (judge_by_slope && change <= resolution) change = length * (slope + dot(trial.gradient(), direction)) / 2;
      if (change <= sufficient_decrease * length * slope) {
        static_cast<void>(trial.gradient());  // a point whose adjoint solve fails is of no use
        result.accepted = std::move(trial);
        result.step_length = length;
        break;
      }
      const double parabola_minimum = -length * slope / (2 * (change - length * slope));
      shrink = std::clamp(parabola_minimum, fastest_shrink, slowest_shrink);
    } catch (const SolveError& error) {
      result.solve_failure = error.what();
    }
    length *= shrink;
  }
  return result;
}

}  // namespace infem
