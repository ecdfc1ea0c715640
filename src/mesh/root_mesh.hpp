#pragma once

#include <memory>
#include <vector>

#include "mesh/mesh.hpp"

namespace infem {

/// A whole unstructured mesh, the same on every rank. Its cells are positively oriented.
struct RootMesh {
  struct Cell {
    Shape shape;
    std::array<std::int32_t, 8> corners;  ///< in MFEM's order
  };
  int dimension = 0;
  std::vector<Point> vertices;
  std::vector<Cell> cells;
};

/// Partitions `root` and refines it in parallel. Its whole boundary has the attribute 1. Throws InputError if some rank
/// would get no cell. Collective.
std::shared_ptr<const Mesh> make_mesh(const RootMesh& root, int refinements, const Communicator& communicator);

}  // namespace infem
