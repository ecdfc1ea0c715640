#pragma once

#include <string>
#include <vector>

#include "mesh/files/mesh_data.hpp"

namespace infem::mesh_files {

/// Reads and checks a mesh in any format of docs/meshes.md, which is told by the content. Serial.
/// `marker_files` add groups and data to it: more XDMF or VTU files on the same points, or DOLFIN mesh functions.
/// Throws InputError, or ResourceError if the mesh does not fit in memory.
[[nodiscard]] MeshData read_mesh(const std::string& path, const std::vector<std::string>& marker_files = {});

/// The same from the content of such a file. Errors start with `name`.
[[nodiscard]] MeshData read_mesh_text(const std::string& name, const std::string& text,
                                      const std::vector<std::string>& marker_files = {});

}  // namespace infem::mesh_files
