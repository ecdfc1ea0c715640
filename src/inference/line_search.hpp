#pragma once

#include <optional>
#include <string>

#include "inference/iterate.hpp"

namespace infem {

struct LineSearchResult {
  std::optional<Iterate> accepted;  ///< Its gradient is known to exist.
  double step_length = 0;
  std::string solve_failure;  ///< Why the last trial could not be solved, if so.
};

/// Backtracks from a whole step along `direction`, where the cost's derivative is `slope` < 0, holding one trial at a
/// time. A failed solve shortens the step. Collective.
[[nodiscard]] LineSearchResult search_line(const InverseProblem& problem, const Iterate& from, const Vector& direction,
                                           double slope);

}  // namespace infem
