#pragma once

#include <optional>

#include "base/communicator.hpp"
#include "base/reporter.hpp"

namespace infem {

/// Sets how many threads this rank's loops use, and returns that number. Without `requested` it is the rank's share
/// of the cores that it may run on. Warns when ranks times threads exceed those cores. Collective.
int use_threads(const Communicator& communicator, std::optional<int> requested,
                Reporter& reporter = Reporter::silent());

}  // namespace infem
