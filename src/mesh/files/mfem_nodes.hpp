#pragma once

#include "mesh/files/raw_mesh.hpp"
#include "mesh/files/scanner.hpp"

namespace infem::mesh_files {

/// Reads the grid function after the keyword `nodes`. The mesh's first `cells` elements are its cells, and its nodes
/// are placeholders for the vertices; both are replaced by the curved ones.
void read_mfem_nodes(Scanner& in, int cells, RawMesh& mesh);

}  // namespace infem::mesh_files
