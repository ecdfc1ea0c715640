#pragma once

#include <functional>

#include "base/reporter.hpp"
#include "model/state/state_space.hpp"

namespace infem {

/// A mean should only choose among solutions. Warns where its multiplier in `solution` makes up for sources and fluxes
/// that do not balance. Those are the `residual` at `start`. Collective.
void check_balances(const StateSpace& space, const Vector& solution, const Vector& start,
                    const std::function<Vector(const Vector&)>& residual, Reporter& reporter);

}  // namespace infem
