#pragma once

#include <vector>

#include "study/input/problem_file.hpp"
#include "study/summary.hpp"

namespace infem {

/// `readings` and `predicted` may be empty while they are not known.
std::vector<DataSummary> summarise_data(const ProblemFile& file, const Readings& readings,
                                        const std::vector<double>& predicted);

}  // namespace infem
