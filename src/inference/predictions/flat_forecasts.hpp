#pragma once

#include <span>
#include <vector>

#include "infem/answers.hpp"

// Forecasts as plain numbers, for checkpoints.
namespace infem {

[[nodiscard]] std::vector<double> flatten(std::vector<Forecast> forecasts);
/// Throws InputError if the numbers did not come from `flatten`.
[[nodiscard]] std::vector<Forecast> unflatten_forecasts(std::span<const double> numbers);

}  // namespace infem
