#pragma once

#include "model/description.hpp"

namespace infem {

/// The adjustable field that is 1 in the first step and 0 later. A scheme that reads two earlier states starts with
/// other weights.
inline constexpr const char* first_step_name = "(uniform first step)";

/// With the residual of one time step, in which the states and `t` are those at its end, and the earlier states are
/// fields of their own. A steady PDE stays as it is.
PdeDescription one_step_of(PdeDescription pde);

}  // namespace infem
