#pragma once

#include "base/communicator.hpp"
#include "cli/arguments.hpp"

namespace infem::cli {

/// Collective. Throws the errors of infem/errors.hpp.
void run_command(const Arguments& arguments, const Communicator& communicator);

}  // namespace infem::cli
