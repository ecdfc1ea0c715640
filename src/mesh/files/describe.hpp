#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "mesh/files/mesh_data.hpp"

namespace infem::mesh_files {

struct GroupSummary {
  GroupLabel label;
  std::int64_t count = 0;     ///< of cells or faces
  std::int64_t interior = 0;  ///< how many of the faces lie between two cells
  double measure = 0;         ///< length, area or volume
};

struct QualitySummary {
  double worst = 1, mean = 0;
  std::int64_t worst_cell = 0;  ///< its number in the file
  Point worst_place{};
};

struct ArraySummary {
  std::string name;
  int components = 1;
  double lowest = 0, highest = 0;  ///< over all components; NaN if all are missing
  std::int64_t missing = 0;
};

struct MeshSummary {
  int dimension = 0;
  std::int64_t cells = 0, vertices = 0, nodes = 0;
  std::array<std::int64_t, shape_count> cells_by_shape{};  ///< indexed by Shape
  std::int64_t boundary_faces = 0;
  std::int64_t unmarked_boundary_faces = 0, unmarked_cells = 0;  ///< in no group
  Point lower{}, upper{};                                        ///< of the nodes
  double volume = 0;                                             ///< the area, in 2D
  std::vector<GroupSummary> regions, face_groups;
  std::int64_t components = 0;           ///< parts that share no face
  std::int64_t coincident_vertices = 0;  ///< at exactly the place of an earlier one: a crack, or parts left unmerged
  QualitySummary aspect_ratio;           ///< a cell's longest edge over its shortest
  QualitySummary scaled_jacobian;        ///< the least over a cell's corners: 1 if regular, 0 if flat
  std::vector<ArraySummary> point_data, cell_data;
};

/// Takes time and memory nearly linear in the cells.
[[nodiscard]] MeshSummary describe(const MeshData& mesh);

}  // namespace infem::mesh_files
