#pragma once

#include <array>
#include <optional>
#include <vector>

#include "mesh/box.hpp"

namespace infem {

/// Values at the crossings of lines along the axes. A value stands for its surroundings, so the grid reaches half a
/// spacing beyond its outer lines.
struct Grid {
  std::array<std::vector<double>, 3> lines;  ///< ascending; an axis with one line or none does not count
  std::vector<double> values;                ///< x fastest; NaN where there is none
  bool is_nearest = false;                   ///< or else multilinear

  /// Missing values are left out of a mean. Empty beyond the grid, and where no value is near.
  [[nodiscard]] std::optional<double> at(const Point& point) const;
};

}  // namespace infem
