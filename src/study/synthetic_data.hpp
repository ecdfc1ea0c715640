#pragma once

#include <vector>

#include "model/pde_model.hpp"
#include "study/input/problem_file.hpp"

namespace infem {

/// The parameter that the readings are made from. Collective.
Vector true_parameter(const PdeModel& model, const ProblemFile& file);

/// `exact` plus noise that depends on the request's key alone. Throws InputError if the noise would be zero.
Readings add_noise(std::vector<double> exact, const ProblemFile& file);

}  // namespace infem
