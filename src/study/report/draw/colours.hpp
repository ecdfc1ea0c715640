#pragma once

#include <array>
#include <cstdint>
#include <string>

// Colour scales as paths through OKLab (Björn Ottosson, 2020), along which equal steps look equally large.
namespace infem::report {

enum class Palette : std::uint8_t {
  values,  ///< from dark violet to light yellow
  spread,  ///< from cream to dark plum
  signs    ///< from blue through white to red
};

using Rgb = std::array<std::uint8_t, 3>;

/// In sRGB. `share` is cut to [0, 1].
Rgb colour_at(Palette palette, double share);

/// Such as "#1a2b3c".
std::string css_colour(const Rgb& colour);

}  // namespace infem::report
