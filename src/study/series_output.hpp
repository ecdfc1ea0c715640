#pragma once

#include <string>

#include "study/stages/run.hpp"

namespace infem {

/// Writes the states and the derived fields through time, for the experiments that [output] asks for. `name` starts
/// those of the files. Collective.
void write_series(Run& run, const std::string& name, const SurveySolution& solution);

}  // namespace infem
