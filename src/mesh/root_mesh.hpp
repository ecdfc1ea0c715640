#pragma once

#include <memory>
#include <vector>

#include "mesh/files/mesh_data.hpp"
#include "mesh/mesh.hpp"

namespace infem {

/// A whole unstructured mesh, the same on every rank. Its cells are positively oriented.
struct RootMesh {
  struct Cell {
    Shape shape;
    std::array<std::int32_t, 8> corners;  ///< in MFEM's order

    [[nodiscard]] std::span<const std::int32_t> vertices() const;
  };
  int dimension = 0;
  std::vector<Point> vertices;
  std::vector<Cell> cells;
  std::vector<std::int32_t> given_numbers;  ///< where the user has each cell; empty if that is the same order

  int geometry_order = 1;
  /// Above order 1, each cell's nodes in the order of `Element::of(shape, geometry_order)`.
  std::vector<std::vector<Point>> curved_cells;

  /// By cell and face, ascending. The other faces of the boundary have the attribute 1, which is in no group.
  std::vector<BoundaryFace> marked_faces;
  /// Both sides of each face inside the mesh that is in a group, in the same order.
  std::vector<BoundaryFace> interior_faces;
  std::vector<FaceGroup> face_groups;

  std::vector<mesh_files::Region> regions;
  std::vector<mesh_files::DataArray> point_data, cell_data;

  [[nodiscard]] std::int32_t given_number(std::uint64_t cell) const {
    return given_numbers.empty() ? static_cast<std::int32_t>(cell) : given_numbers[cell];
  }
};

/// With the cells in the order of a space-filling curve, so that neighbours are close in memory too.
RootMesh to_root_mesh(const mesh_files::MeshData& data);

/// Each cell of the box cut into two triangles or six tetrahedra around its diagonal from lower to upper.
RootMesh simplex_box(const Box& box);

/// The names of a box's sides, in the order of MFEM's attributes, which are their numbers.
std::vector<FaceGroup> box_sides(int dimension);

/// For each cell, a bit for each face that no other cell has.
std::vector<std::uint8_t> outer_faces(const RootMesh& root);

/// For each cell the number of its body: cells that share a vertex are in one.
std::vector<std::int32_t> find_bodies(const RootMesh& root);

/// Partitions `root` and refines it in parallel. Throws InputError if some rank would get no cell. Collective.
std::shared_ptr<const Mesh> make_mesh(const RootMesh& root, int refinements, const Communicator& communicator);

}  // namespace infem
