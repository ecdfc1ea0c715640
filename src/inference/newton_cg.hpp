#pragma once

#include <functional>
#include <optional>

#include "inference/coarse_hessian.hpp"
#include "inference/map_point.hpp"

namespace infem {

/// How Newton-CG on one level works with the other levels. By default it does not.
struct LevelLink {
  /// Called once the prior mean is known not to be the answer. It may set `hessian`, and throw SolveError.
  std::function<std::optional<Vector>()> find_start;
  /// The preconditioner. It is emptied if it, or the start, proves to be of no help.
  std::optional<CoarseHessian> hessian;
  /// A whole step that promises less than this part of the cost ends the search, and so do two that gain less.
  double enough_gain = 0;
};

/// `find_map_point` on one level.
[[nodiscard]] MapResult run_newton_cg(const InverseProblem& problem, const MapOptions& options, LevelLink& link);

}  // namespace infem
