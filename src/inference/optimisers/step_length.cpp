#include "inference/optimisers/step_length.hpp"

#include <algorithm>

#include "infem/errors.hpp"

namespace infem {
namespace {

std::optional<Vector> try_correction(Search& search, const Search::Trial& trial, const Vector& step,
                                     const PriorHessian& prior) {
  try {
    return search.correction(trial, step, prior);
  } catch (const SolveError&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<Move> find_step_length(Search& search, const Vector& direction, const LengthOptions& options) {
  constexpr int most_trials = 30;
  constexpr double sufficient_decrease = 1e-4, steep = 0.9;
  const double slope = dot(search.gradient(), direction);
  if (!(slope < 0)) return std::nullopt;
  double length = options.first, too_short = 0;
  bool was_too_long = false;
  std::optional<Vector> bend;
  for (int trials = 0; trials < most_trials; ++trials) {
    Vector step = direction;
    step.scale(length);
    if (bend) step.add(length * length, *bend);
    std::optional<Search::Trial> trial = search.try_step(step);
    const double promised = length * slope;
    const bool is_lower = trial && trial->change <= options.allowance + sufficient_decrease * promised;
    if (const auto end_slope = is_lower ? search.slope_at(trial->point, direction) : std::nullopt) {
      if (*end_slope >= steep * slope || length >= options.longest || was_too_long || trials + 2 >= most_trials) {
        return Move{.to = std::move(trial->point), .step_length = length, .is_whole = trials == 0};
      }
      too_short = length;
      length = std::min(options.longest, length * slope / std::min(slope - *end_slope, slope / 30));
      continue;
    }
    if (trials == 0 && trial && options.bends_with != nullptr) {
      bend = try_correction(search, *trial, step, *options.bends_with);
      if (bend) continue;
    }
    was_too_long = true;
    const double parabola_minimum = trial && !is_lower ? -promised / (2 * (trial->change - promised)) : 0.1;
    length = std::max(too_short, length * std::clamp(parabola_minimum, 0.05, 0.5));
  }
  return std::nullopt;
}

}  // namespace infem
