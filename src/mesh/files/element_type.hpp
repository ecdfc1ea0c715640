#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mesh/files/cell_shape.hpp"

namespace infem::mesh_files {

/// A kind of point, line, face or cell as some format lists its nodes. Every format puts the corners first.
struct ElementType {
  int dimension;
  int corner_count;
  int node_count;
  // For dimensions 2 and 3 only:
  Shape shape = Shape::triangle;
  int order = 1;
  std::vector<int> positions = {};  ///< of each node in `lattice_nodes`; a serendipity cell leaves some out
};

/// The type whose nodes are ordered as `lattice_nodes`.
[[nodiscard]] const ElementType& native_type(Shape shape, int order = 1);
/// A point for one node, else a line; null if no format has such a line.
[[nodiscard]] const ElementType* line_type(std::size_t node_count);

// Each gives null for a type that is not supported.
[[nodiscard]] const ElementType* gmsh_type(int code);
[[nodiscard]] const ElementType* vtk_type(int code, std::size_t node_count);

// Why a type gave null.
[[nodiscard]] std::string refuse_gmsh_type(int code);
[[nodiscard]] std::string refuse_vtk_type(int code, std::size_t node_count);
[[nodiscard]] std::string refuse_type(std::string_view name);

}  // namespace infem::mesh_files
