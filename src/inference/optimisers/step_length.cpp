#include "inference/optimisers/step_length.hpp"

#include <algorithm>

namespace infem {

std::optional<Move> find_step_length(Search& search, const Vector& direction, const LengthOptions& options) {
  constexpr int most_trials = 30;
  constexpr double sufficient_decrease = 1e-4, steep = 0.9;
  const double slope = dot(search.gradient(), direction);
  if (!(slope < 0)) return std::nullopt;
  double length = options.first, too_short = 0;
  bool was_too_long = false;
  for (int trials = 0; trials < most_trials; ++trials) {
    Vector step = direction;
    step.scale(length);
    std::optional<Search::Trial> trial = search.try_step(step);
    const double promised = length * slope;
    const bool is_lower = trial && trial->change <= sufficient_decrease * promised;
    if (const auto end_slope = is_lower ? search.slope_at(trial->point, direction) : std::nullopt) {
      if (*end_slope >= steep * slope || length >= options.longest || was_too_long || trials + 2 >= most_trials) {
        return Move{std::move(trial->point), length};
      }
      too_short = length;
      length = std::min(options.longest, length * slope / std::min(slope - *end_slope, slope / 30));
      continue;
    }
    was_too_long = true;
    const double parabola_minimum = trial && !is_lower ? -promised / (2 * (trial->change - promised)) : 0.1;
    length = std::max(too_short, length * std::clamp(parabola_minimum, 0.05, 0.5));
  }
  return std::nullopt;
}

}  // namespace infem
