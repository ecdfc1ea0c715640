#pragma once

#include <optional>

#include "model/parameters/parameter_space.hpp"

namespace infem {

/// Empty if no parameter has any. Throws InputError where a lower one is above the upper. Collective.
std::optional<Bounds> bounds_of(const ParameterSpace& parameters);

}  // namespace infem
