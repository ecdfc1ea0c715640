#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mesh/files/cell_shape.hpp"

namespace infem::mesh_files {

/// What a problem file calls a group by. It has a number, a name (valid UTF-8, maybe with spaces) or both.
struct GroupLabel {
  std::optional<int> number;
  std::string name;
};

struct Region {
  GroupLabel label;
  std::vector<int> cells;  ///< ascending
};

struct Face {
  std::array<int, 4> vertices;  ///< ordered so that the normal points out of `cell`; the unused ones are -1
  int cell;                     ///< for an interior face, the first of its two cells
  std::uint8_t side;            ///< index into the `faces` of that cell's ReferenceCell
  bool interior;
};

/// A part of the boundary, or a line or surface inside the mesh.
struct FaceGroup {
  GroupLabel label;
  std::vector<Face> faces;  ///< each once, by cell and side
};

struct DataArray {
  std::string name;
  int components = 1;
  std::vector<double> values;  ///< [node or cell][component]; NaN where the file gives none
};

/// A checked mesh: cells are distinct and positively oriented, every node is in a cell, and a face has one cell or
/// two on opposite sides.
struct MeshData {
  std::string format;  ///< such as "Gmsh 4.1 binary"
  int dimension = 0;   ///< 2 or 3
  int order = 1;       ///< of the map of every cell

  std::vector<Point> nodes;  ///< first the vertices, in the file's order; then the other nodes of curved cells
  int vertex_count = 0;

  std::vector<Shape> shapes;                     ///< by cell
  std::vector<std::int64_t> cell_offsets = {0};  ///< where each cell starts in `cell_nodes`, and the end
  std::vector<int> cell_nodes;                   ///< each cell's, ordered as `lattice_nodes(shape, order)`
  std::vector<std::int64_t> cell_numbers;        ///< what the file calls each cell, for messages

  // Groups may overlap, be empty and leave cells or faces out. Those with numbers come first, ascending.
  std::vector<Region> regions;
  std::vector<FaceGroup> face_groups;

  std::vector<DataArray> point_data;  ///< by node
  std::vector<DataArray> cell_data;

  std::vector<std::string> notes;  ///< what the reader repaired, chose or left out; to be shown to the user

  [[nodiscard]] int cell_count() const { return static_cast<int>(shapes.size()); }
  [[nodiscard]] std::span<const int> nodes_of(int cell) const {
    return {cell_nodes.data() + cell_offsets[cell], cell_nodes.data() + cell_offsets[cell + 1]};
  }
  [[nodiscard]] std::span<const int> vertices_of(int cell) const {
    return nodes_of(cell).first(reference_cell(shapes[cell]).corners.size());
  }
};

struct MappedPoint {
  Point position;
  Jacobian jacobian;
};

/// A cell's map at a reference point. For the same point in many cells, keep a LagrangeBasis instead.
[[nodiscard]] MappedPoint map_point(const MeshData& mesh, int cell, const Point& reference);

}  // namespace infem::mesh_files
