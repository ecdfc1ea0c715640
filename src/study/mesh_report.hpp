#pragma once

#include <string>
#include <vector>

#include "mesh/files/describe.hpp"

namespace infem {

/// What `infem mesh` says of a file.
struct MeshReport {
  std::string format;
  int order = 1;
  mesh_files::MeshSummary summary;
  std::vector<std::string> notes;
};

/// Throws InputError.
MeshReport report_on_mesh(const std::string& path, const std::vector<std::string>& marker_files);

std::string mesh_table(const MeshReport& report);
std::string mesh_json(const MeshReport& report);

}  // namespace infem
