#include "support.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>

#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/files/source_file.hpp"

namespace infem::mesh_files {

std::string bytes_of(const std::string& path) { return load_bytes(path).bytes; }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  std::size_t at = text.find(from);
  REQUIRE(at != std::string::npos);
  for (; at != std::string::npos; at = text.find(from, at + to.size())) text.replace(at, from.size(), to);
  return text;
}

std::string gzipped(std::string text) {
  const std::string path = write_scratch("packed.gz", "");
  gzFile file = gzopen(path.c_str(), "wb");
  gzfwrite(text.data(), 1, text.size(), file);
  gzclose(file);
  return bytes_of(path);
}

const std::filesystem::path& scratch_folder() {
  struct Folder {
    std::filesystem::path path = std::filesystem::temp_directory_path() / fmt::format("infem_meshes_{}", getpid());
    Folder() { std::filesystem::create_directories(path); }
    ~Folder() { std::filesystem::remove_all(path); }
  };
  static const Folder folder;
  return folder.path;
}

std::string write_scratch(const std::string& name, std::string_view content) {
  const std::filesystem::path path = scratch_folder() / name;
  std::filesystem::remove(path);  // truncating would make some file systems flush
  std::ofstream(path, std::ios::binary) << content;
  return path.string();
}

MeshData read_text(std::string_view content) { return read_mesh(write_scratch("mesh", content)); }

std::string refusal_of(const std::string& path, const std::vector<std::string>& marker_files) {
  try {
    static_cast<void>(read_mesh(path, marker_files));
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string gmsh_text(const std::vector<std::string>& nodes, const std::vector<std::string>& elements) {
  std::string text = fmt::format("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", nodes.size());
  for (std::size_t node = 0; node < nodes.size(); ++node) text += fmt::format("{} {}\n", node + 1, nodes[node]);
  text += fmt::format("$EndNodes\n$Elements\n{}\n", elements.size());
  int number = 0;
  for (std::string element : elements)
    text += fmt::format("{} {}\n", ++number, element.insert(element.find(' '), " 1"));
  return text + "$EndElements\n";
}

const std::vector<double>& values_of(const std::vector<DataArray>& arrays, std::string_view name) {
  const auto found = std::ranges::find(arrays, name, &DataArray::name);
  REQUIRE(found != arrays.end());
  return found->values;
}

double bend_of(const MeshData& mesh) {
  double largest = 0;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    std::vector<Point> corners;
    for (const int vertex : mesh.vertices_of(cell)) corners.push_back(mesh.nodes[vertex]);
    const std::vector<Point> references = reference_nodes(mesh.shapes[cell], mesh.order);
    for (std::size_t node = 0; node < references.size(); ++node) {
      const Point straight = position_at(lagrange_basis(mesh.shapes[cell], 1, references[node]).values, corners);
      largest = std::max(largest, length(difference(straight, mesh.nodes[mesh.nodes_of(cell)[node]])));
    }
  }
  return largest;
}

}  // namespace infem::mesh_files
