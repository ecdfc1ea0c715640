#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace infem {

/// A line with `text` in the second column.
std::string row(std::string_view label, std::string_view text);

/// Such as "0.25 s", "3 min 20 s" or "2 h 05 min".
std::string format_duration(double seconds);

/// Such as "1 rank" or "2,401 unknowns".
std::string count_of(std::int64_t count, std::string_view noun);

}  // namespace infem
