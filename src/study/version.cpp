#include "study/version.hpp"

namespace infem {

std::string_view version() { return INFEM_VERSION; }

}  // namespace infem
