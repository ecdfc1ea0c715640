#pragma once

#include <string>

namespace infem {

/// hypre's version and the options that it was built with.
std::string hypre_build_description();

}  // namespace infem
