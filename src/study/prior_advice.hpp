#pragma once

#include "base/reporter.hpp"
#include "study/summary.hpp"

namespace infem {

/// Says where the prior on this mesh is not the one that its scales describe.
void advise_on_prior(const ParameterSummary& parameter, const MeshSource& mesh, Reporter& reporter);

}  // namespace infem
