#pragma once

#include <vector>

#include "study/setup.hpp"

namespace infem {

/// The misfit, the probes and the predictions, without their statistics. Their names are distinct identifiers.
/// Collective.
[[nodiscard]] std::vector<TraceSummary> name_traces(const Setup& setup);

}  // namespace infem
