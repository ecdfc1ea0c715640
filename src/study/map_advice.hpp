#pragma once

#include <vector>

#include "base/reporter.hpp"
#include "study/summary.hpp"

namespace infem {

/// Warns of what there is to doubt about a point at which the optimiser has converged.
void advise_on_map_point(const MapResult& result, const InverseProblem& problem, const std::vector<DataSummary>& data,
                         Reporter& reporter);

}  // namespace infem
