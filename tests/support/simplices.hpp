#pragma once

#include <algorithm>

#include "base/random.hpp"
#include "mesh/root_mesh.hpp"

namespace infem::testing {

/// A box of triangles or tetrahedra with its inner vertices moved, so that no two cells are alike, and with each cell
/// starting at a random corner.
inline RootMesh distorted_simplices(const Box& box) {
  RootMesh mesh = simplex_box(box);
  for (std::size_t vertex = 0; vertex < mesh.vertices.size(); ++vertex) {
    for (int axis = 0; axis < box.dimension; ++axis) {
      double& x = mesh.vertices[vertex][axis];
      const double step = (box.upper[axis] - box.lower[axis]) / static_cast<double>(box.cells[axis]);
      const bool is_inner = x > box.lower[axis] + step / 2 && x < box.upper[axis] - step / 2;
      if (is_inner) x += 0.3 * step * (random_uniform(vertex, axis) - 0.5);
    }
  }
  mesh.marked_faces.clear();
  for (std::size_t cell = 0; cell < mesh.cells.size(); ++cell) {
    const auto corners = mesh.cells[cell].corners.begin();
    std::rotate(corners, corners + static_cast<int>(random_key(1, cell) % 3), corners + 3);
  }
  return mesh;
}

}  // namespace infem::testing
