#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "model/description.hpp"

namespace infem {

/// All that a memory estimate knows of one level of a mesh. Counts are doubles, so that no mesh overflows them.
struct MeshSize {
  using ByOrder = std::array<double, 5>;

  int dimension = 0;
  bool is_box = false;  ///< of quadrilaterals or hexahedra
  bool is_tensor_product = false;
  double cells = 0;
  double bytes_per_cell = 0;    ///< of a rank's part
  double root_bytes = 0;        ///< of a mesh from a file, which every rank keeps whole
  ByOrder nodes = {};           ///< of a scalar field
  ByOrder cell_nodes = {};      ///< the mean over the cells
  ByOrder cell_couplings = {};  ///< entries of a scalar matrix for each cell
  double length = 0;            ///< in cells, along the longest axis
  double cells_in_rows = 0;     ///< the fraction of the cells whose batches need only one cell's indices
};

/// The levels that `source` would make, the finest first.
std::vector<MeshSize> mesh_sizes(const MeshSource& source, int ranks);

/// The unknowns of a field in any family. On a mesh with prisms, those of H(curl) and H(div) are a close estimate.
double unknown_count(const MeshSource& source, const FieldDescription& field);
/// The mean number of a field's unknowns in a cell.
double cell_unknown_count(const MeshSource& source, const FieldDescription& field);

template <class Field>
int highest_order(const std::vector<Field>& fields) {
  return std::ranges::max_element(fields, {}, &Field::order)->order;
}

/// A few cells from the middle of the mesh, on which an operator has the structure that it has on the whole.
MeshSource sample_of(const MeshSource& source);

}  // namespace infem
