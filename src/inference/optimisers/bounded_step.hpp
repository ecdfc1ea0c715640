#pragma once

#include "inference/optimisers/feasible_set.hpp"
#include "inference/optimisers/quadratic_model.hpp"

namespace infem {

struct ModelStep {
  ModelPoint point;       ///< Within the bounds. Its value is 0 if nothing lower was found.
  bool is_convex = true;  ///< else it stopped at a direction without positive curvature
};

/// Minimises `model` among `steps`, to about `reduction` of the gain. That is the projection of Newton's point in the
/// Hessian's own norm; clipping it would leave kinks that a smoothing prior charges dearly for. `holds` is a guess of
/// the bounds that the result lies on, and becomes the next one. Collective.
[[nodiscard]] ModelStep minimise_within(const QuadraticModel& model, const FeasibleSet& steps, Holds& holds,
                                        double reduction);

}  // namespace infem
