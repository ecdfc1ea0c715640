#pragma once

#include <array>
#include <cstdint>

namespace infem {

/// Coordinates beyond the mesh's dimension are 0.
using Point = std::array<double, 3>;

/// A rectangle or a cuboid, cut into cells of one size.
struct Box {
  int dimension = 2;
  std::array<std::int64_t, 3> cells = {1, 1, 1};  ///< along each axis, after any refinement; 1 beyond `dimension`
  Point lower = {0, 0, 0};
  Point upper = {1, 1, 1};
  bool simplices = false;  ///< whether each cell is cut again, into two triangles or six tetrahedra
  int kept_levels = 0;     ///< it has at least so many coarser levels; the counts must be divisible that often
};

}  // namespace infem
