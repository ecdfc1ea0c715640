#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "mesh/files/describe.hpp"
#include "mesh/files/read_mesh.hpp"

namespace infem::mesh_files {

inline std::string sample(const std::string& name) { return std::string(MESH_DATA) + "/" + name; }
std::string bytes_of(const std::string& path);
std::string replaced(std::string text, std::string_view from, std::string_view to);
std::string gzipped(std::string text);

/// A folder that lasts as long as the test program.
const std::filesystem::path& scratch_folder();
/// Returns the path.
std::string write_scratch(const std::string& name, std::string_view content);

MeshData read_text(std::string_view content);
/// The message of the InputError that reading gives, or "accepted".
std::string refusal_of(const std::string& path, const std::vector<std::string>& marker_files = {});
inline std::string refusal(std::string_view content) { return refusal_of(write_scratch("mesh", content)); }

/// Gmsh 2.2 text. Nodes are "x y z" and elements "type group nodes...", both numbered from 1.
std::string gmsh_text(const std::vector<std::string>& nodes, const std::vector<std::string>& elements);

inline doctest::Approx close_to(double value) { return doctest::Approx(value).epsilon(1e-11).scale(1); }
const std::vector<double>& values_of(const std::vector<DataArray>& arrays, std::string_view name);
/// How far any node is from where the multilinear map of its cell's corners puts it.
double bend_of(const MeshData& mesh);

}  // namespace infem::mesh_files

#define CHECK_SAYS(message, part) CHECK(doctest::String((message).c_str()) == doctest::Contains(part))
