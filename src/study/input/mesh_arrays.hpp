#pragma once

#include "mesh/files/mesh_data.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// From the keys `vertices`, `cells`, `point_data` and `cell_data` of [mesh], and from those of its regions, boundaries
/// and interfaces that are lists. It is checked and repaired like a file's, except that no vertex and no cell is
/// dropped, which would shift the numbers of the others. Throws InputError.
mesh_files::MeshData read_mesh_arrays(const SettingsTable& mesh);

/// The entries that are lists in the table `key` of [mesh], such as "regions".
std::vector<Setting> listed_parts(const SettingsTable& mesh, std::string_view key);

}  // namespace infem
