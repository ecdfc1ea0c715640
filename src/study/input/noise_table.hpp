#pragma once

#include <memory>

#include "model/noise/noise.hpp"
#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// Whether the table `noise` of a set gives its readings errors, so that it needs no `noise_std`.
bool gives_errors(const Setting& noise);

/// For sensors that have their places, times and experiments, and their `labels` if they are parts of the mesh.
std::shared_ptr<const NoiseModel> read_noise_table(const Setting& noise, const SensorSet& sensors,
                                                   const std::vector<std::string>& labels, ProblemFile& problem);

/// Gives `readings`, which are those of all the sets, the noise that these describe. Throws InputError.
void attach_noise(Readings& readings, const ProblemFile& problem);

}  // namespace infem
