#pragma once

#include "cli/arguments.hpp"

namespace infem::cli {

/// Every rank calls it, and the first prints. Throws the errors of infem/errors.hpp.
void run_command(const Arguments& arguments, bool is_first_rank);

}  // namespace infem::cli
