#pragma once

#include "model/probes.hpp"
#include "study/input/problem_file.hpp"
#include "study/summary.hpp"

namespace infem {

/// Where it is, without any value.
[[nodiscard]] ProbeSummary summary_of(const Probe& probe, const ProblemFile& file);

}  // namespace infem
