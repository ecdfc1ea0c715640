#pragma once

#include "mesh/files/face_table.hpp"
#include "mesh/files/raw_mesh.hpp"

// From what any reader found to a checked mesh. Errors are InputErrors that name `file`.
namespace infem::mesh_files {

[[nodiscard]] MeshData assemble(const SourceFile& file, RawMesh raw);

/// Fills the entries of `cell_nodes` that are -1, for serendipity cells and cells of a lower order than the mesh.
/// Neighbours share the new nodes, and point data is interpolated. Cell i is element `elements[i]` of `raw`.
void complete_cells(MeshData& mesh, const RawMesh& raw, std::span<const int> elements);

/// Renumbers mirrored cells, and refuses flat and tangled ones.
void orient_cells(const SourceFile& file, MeshData& mesh);

/// Refuses a face with more than two cells, or with two on the same side.
void check_faces(const SourceFile& file, const MeshData& mesh, const FaceTable& faces);

}  // namespace infem::mesh_files
