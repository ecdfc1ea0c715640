#pragma once

#include "inference/optimisers/search.hpp"

namespace infem {

struct LengthOptions {
  double first = 1;
  /// Up to this length, a step is extended while the slope at its end is above 0.9 of the first in magnitude (Wolfe).
  double longest = 1;
  /// With the prior's Hessian, a `correction` q of the first trial bends the search into t p + t² q.
  const PriorHessian* bends_with = nullptr;
  double allowance = 0;  ///< by which the cost may rise
};

/// A multiple of `direction`, which leads downhill, that lowers the cost enough. A failed solve shortens the step. It
/// holds one trial at a time. Collective.
[[nodiscard]] std::optional<Move> find_step_length(Search& search, const Vector& direction,
                                                   const LengthOptions& options = {});

}  // namespace infem
