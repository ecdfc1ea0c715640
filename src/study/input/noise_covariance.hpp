#pragma once

#include "model/noise/noise.hpp"
#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// From a matrix, or a function of the distance `r` and the time `lag` between two readings of one component in one
/// experiment. Without `lag` different times are independent, and without `r` different places.
std::vector<CovarianceBlock> read_noise_covariance(const Setting& covariance, const SensorSet& sensors,
                                                   const std::vector<std::string>& labels, ProblemFile& problem);

std::vector<CovarianceBlock> read_covariance_file(const Setting& file, const SensorSet& sensors, ProblemFile& problem);

}  // namespace infem
