#pragma once

#include "mesh/files/raw_mesh.hpp"

namespace infem::mesh_files {

/// Cells as both VTK formats store them.
struct VtkCells {
  std::vector<double> connectivity;
  std::vector<double> ends;  ///< of each cell in `connectivity`
  std::vector<double> types;
  /// Before VTK 9, the last two vertical edges of a Lagrange hexahedron came in the other order.
  bool old_hexahedra = false;
};

void add_vtk_cells(const SourceFile& file, VtkCells cells, RawMesh& mesh);

inline constexpr std::string_view to_unstructured_grid =
    "in ParaView, apply the filter Append Datasets (Merge Blocks for a collection) and save the result as .vtu";

}  // namespace infem::mesh_files
