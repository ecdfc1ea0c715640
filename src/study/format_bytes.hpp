#pragma once

#include <string>

namespace infem {

/// Such as "1.5 GiB".
std::string format_bytes(double bytes);

}  // namespace infem
