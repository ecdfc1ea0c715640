#pragma once

#include <string>

namespace infem {

/// MFEM's version and the options that it was built with.
std::string mfem_build_description();

}  // namespace infem
