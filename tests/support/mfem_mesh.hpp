#pragma once

#include <mfem.hpp>

#include "mesh/root_mesh.hpp"

namespace infem::testing {

inline mfem::Mesh to_mfem(const RootMesh& root) {
  mfem::Mesh mesh(root.dimension, static_cast<int>(root.vertices.size()), static_cast<int>(root.cells.size()));
  for (const Point& vertex : root.vertices) mesh.AddVertex(vertex.data());
  for (const auto& cell : root.cells) {
    if (cell.shape == Shape::triangle) mesh.AddTriangle(cell.corners.data());
    if (cell.shape == Shape::quadrilateral) mesh.AddQuad(cell.corners.data());
    if (cell.shape == Shape::tetrahedron) mesh.AddTet(cell.corners.data());
    if (cell.shape == Shape::hexahedron) mesh.AddHex(cell.corners.data());
    if (cell.shape == Shape::prism) mesh.AddWedge(cell.corners.data());
  }
  mesh.FinalizeTopology();
  mesh.Finalize();
  return mesh;
}

}  // namespace infem::testing
