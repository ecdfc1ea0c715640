#include "mesh/files/face_table.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "mesh/files/limits.hpp"

namespace infem::mesh_files {
namespace {

static_assert(max_elements < 1 << 28, "a cell shares 32 bits with its side and direction");

/// Whether the walk around the face leaves its lowest vertex towards the lower neighbour.
bool is_ascending(const std::array<int, 4>& vertices, int lowest) {
  if (vertices[2] < 0) return vertices[0] == lowest;
  const int last = vertices[3] < 0 ? 2 : 3;
  const auto at = std::ranges::find(vertices, lowest) - vertices.begin();
  return vertices[at == last ? 0 : at + 1] < vertices[at == 0 ? last : at - 1];
}

template <class Visit>
void for_each_side(const MeshData& mesh, Visit visit) {
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    unsigned side = 0;
    const std::span<const int> nodes = mesh.nodes_of(cell);
    for (const std::vector<int>& corners : reference_cell(mesh.shapes[cell]).faces) {
      visit(static_cast<unsigned>(cell) << 4U | side++ << 1U, face_vertices(nodes, corners));
    }
  }
}

}  // namespace

std::array<int, 4> face_vertices(const MeshData& mesh, int cell, int side) {
  return face_vertices(mesh.nodes_of(cell), reference_cell(mesh.shapes[cell]).faces[side]);
}

std::array<int, 4> sorted_vertices(std::array<int, 4> vertices) {
  const auto order = [&](int low, int high) {
    const auto a = static_cast<unsigned>(vertices[low]), b = static_cast<unsigned>(vertices[high]);
    vertices[low] = static_cast<int>(std::min(a, b));
    vertices[high] = static_cast<int>(std::max(a, b));
  };
  order(0, 1);
  order(2, 3);
  order(0, 2);
  order(1, 3);
  order(1, 2);
  return vertices;
}

// A counting sort on the lowest vertex leaves only short runs to compare.
FaceTable::FaceTable(const MeshData& mesh) : starts_(mesh.vertex_count + 1) {
  for_each_side(mesh, [&](unsigned, const std::array<int, 4>& vertices) { ++starts_[sorted_vertices(vertices)[0]]; });
  std::inclusive_scan(starts_.begin(), starts_.end(), starts_.begin());
  sides_.resize(starts_.back());
  for_each_side(mesh, [&](unsigned packed, const std::array<int, 4>& vertices) {
    const std::array<int, 4> key = sorted_vertices(vertices);
    sides_[--starts_[key[0]]] = {{key[1], key[2], key[3]}, packed | (is_ascending(vertices, key[0]) ? 1U : 0U)};
  });
  const auto key = [](const Side& side) {
    return std::tie(side.others[0], side.others[1], side.others[2], side.packed);
  };
  for (int vertex = 0; vertex < mesh.vertex_count; ++vertex) {
    std::ranges::sort(sides_.data() + starts_[vertex], sides_.data() + starts_[vertex + 1], {}, key);
  }
}

std::span<const FaceTable::Side> FaceTable::find(std::span<const int> vertices) const {
  std::array<int, 4> key = {-1, -1, -1, -1};
  for (std::size_t corner = 0; corner < vertices.size(); ++corner) {
    if (vertices[corner] < 0 || vertices[corner] + 1 >= std::ssize(starts_)) return {};
    key.at(corner) = vertices[corner];
  }
  key = sorted_vertices(key);
  const std::span<const Side> run(sides_.data() + starts_[key[0]], sides_.data() + starts_[key[0] + 1]);
  return std::ranges::equal_range(run, std::array{key[1], key[2], key[3]}, {}, &Side::others);
}

}  // namespace infem::mesh_files
