#include "inference/line_search.hpp"

#include <algorithm>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr int max_trials = 30;
constexpr double sufficient_decrease = 1e-4;
constexpr double fastest_shrink = 0.1, slowest_shrink = 0.5;

/// Tries the points from + length direction + length² bend.
class LineSearch {
 public:
  LineSearch(const InverseProblem& problem, const Iterate& from, const Vector& direction, double slope,
             double tolerance, const Correction& correct)
      : problem_(problem),
        from_(from),
        direction_(direction),
        correct_(correct),
        bend_(direction.layout()),
        slope_(slope),
        tolerance_(tolerance),
        judge_by_slope_(-slope <= cost_resolution * from.cost()),
        may_bend_(!judge_by_slope_) {}

  LineSearchResult run() {
    for (int trials = 0; trials < max_trials && !result_.accepted; ++trials) {
      if (!judge_by_slope_ && -slope_ * length_ < cost_rounding * from_.cost()) break;
      try {
        result_.solve_failure.clear();
        try_length();
      } catch (const SolveError& error) {
        result_.solve_failure = error.what();
        length_ *= fastest_shrink;
      }
    }
    result_.step_length = length_;
    return std::move(result_);
  }

 private:
  void try_length() {
    Vector parameter = from_.point()->parameter();
    parameter.add(length_, direction_);
    parameter.add(length_ * length_, bend_);
    Iterate trial(problem_, std::move(parameter),
                  {.nearby = from_.point().get(), .trial = true, .tolerance = tolerance_});
    const double change = change_of_cost(trial), promised = length_ * slope_;
    if (change <= sufficient_decrease * promised) {
      static_cast<void>(trial.gradient());  // a point whose adjoint solve fails is of no use
      result_.accepted = std::move(trial);
    } else if (!bend_from(trial)) {
      const double parabola_minimum = -promised / (2 * (change - promised));
      length_ *= std::clamp(parabola_minimum, fastest_shrink, slowest_shrink);
    }
  }

  /// Near the minimum, the trapezoidal rule on the slopes gives the change without cancellation (Hager and Zhang).
  [[nodiscard]] double change_of_cost(const Iterate& trial) const {
    const double change = trial.cost() - from_.cost();
    if (!judge_by_slope_ || change > cost_resolution * from_.cost()) return change;
    return length_ * (slope_ + dot(trial.gradient(), direction_)) / 2;
  }

  /// Precise data confine the parameter to a thin curved valley, which only very short straight steps stay in.
  bool bend_from(const Iterate& trial) {
    if (!may_bend_) return false;
    const std::optional<Vector> correction = correct_(trial);
    if (!correction) return false;
    may_bend_ = false;
    if (norm(*correction) > length_ * norm(direction_)) return false;  // the trial is beyond a parabola's reach
    bend_.assign(1 / (length_ * length_), *correction);
    return true;
  }

  const InverseProblem& problem_;
  const Iterate& from_;
  const Vector& direction_;
  const Correction& correct_;
  Vector bend_;
  double slope_, tolerance_, length_ = 1;
  bool judge_by_slope_, may_bend_;
  LineSearchResult result_;
};

}  // namespace

LineSearchResult search_line(const InverseProblem& problem, const Iterate& from, const Vector& direction, double slope,
                             double tolerance, const Correction& correct) {
  return LineSearch(problem, from, direction, slope, tolerance, correct).run();
}

}  // namespace infem
