#pragma once

#include <array>
#include <cstdint>

namespace infem {

/// What of a field is continuous between cells: its value, nothing, its tangential part, or its normal part.
enum class Family : std::uint8_t { h1, l2, hcurl, hdiv };

constexpr const char* name_of(Family family) {
  return std::array{"H1", "L2", "Hcurl", "Hdiv"}[static_cast<int>(family)];
}
constexpr bool is_vector_family(Family family) { return family == Family::hcurl || family == Family::hdiv; }

/// Of the families other than H1.
constexpr int highest_family_order = 8;

}  // namespace infem
