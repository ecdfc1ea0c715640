#pragma once

#include <array>
#include <vector>

#include "mesh/box.hpp"

namespace infem {

/// All that a memory estimate knows of one level of a mesh. Counts are doubles, so that no mesh overflows them.
struct MeshSize {
  int dimension = 0;
  double cells = 0;
  std::array<double, 5> nodes = {};  ///< of a scalar field, by its order
  double length = 0;                 ///< in cells, along the longest axis
  double cells_in_rows = 0;          ///< the fraction of the cells whose batches need only one cell's indices
};

/// The levels that `make_mesh` would make, the finest first.
std::vector<MeshSize> mesh_sizes(const Box& box, int ranks);

/// A few cells from the middle of the mesh, on which an operator has the structure that it has on the whole.
Box sample_of(const Box& box);

}  // namespace infem
