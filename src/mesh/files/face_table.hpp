#pragma once

#include <span>
#include <vector>

#include "mesh/files/mesh_data.hpp"

namespace infem::mesh_files {

/// The vertices of a cell's face, with the normal outwards; the unused ones are -1.
[[nodiscard]] std::array<int, 4> face_vertices(const MeshData& mesh, int cell, int side);
[[nodiscard]] inline std::array<int, 4> face_vertices(std::span<const int> of_cell, const std::vector<int>& corners) {
  const auto vertex = [&](std::size_t corner) { return corner < corners.size() ? of_cell[corners[corner]] : -1; };
  return {vertex(0), vertex(1), vertex(2), vertex(3)};
}

/// Ascending, with the unused ones still last.
[[nodiscard]] std::array<int, 4> sorted_vertices(std::array<int, 4> vertices);

/// The sides of all cells, sorted so that those on the same vertices are neighbours, the lower cell first.
class FaceTable {
 public:
  struct Side {
    std::array<int, 3> others;  ///< the vertices but the lowest, ascending; -1 for those that the face lacks
    std::uint32_t packed;       ///< cell, side and direction

    [[nodiscard]] int cell() const { return static_cast<int>(packed >> 4U); }
    [[nodiscard]] int side() const { return static_cast<int>(packed >> 1U & 7U); }
    /// Differs between two cells on opposite sides of the face.
    [[nodiscard]] bool ascending() const { return (packed & 1U) != 0; }
  };

  explicit FaceTable(const MeshData& mesh);

  /// The sides on these 2 to 4 vertices, in any order.
  [[nodiscard]] std::span<const Side> find(std::span<const int> vertices) const;

  /// Calls `visit` with the sides of each face.
  template <class Visit>
  void for_each_face(Visit visit) const {
    for (std::size_t vertex = 0; vertex + 1 < starts_.size(); ++vertex) {
      for (std::size_t begin = starts_[vertex], end = begin; begin < starts_[vertex + 1]; begin = end) {
        while (end < starts_[vertex + 1] && sides_[end].others == sides_[begin].others) ++end;
        visit(std::span(sides_).subspan(begin, end - begin));
      }
    }
  }

 private:
  std::vector<std::size_t> starts_;  // into sides_, by lowest vertex
  std::vector<Side> sides_;
};

}  // namespace infem::mesh_files
