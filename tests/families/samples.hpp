#pragma once

#include <string>

#include "mesh/files/point_algebra.hpp"
#include "support/meshes.hpp"

namespace infem::testing {

/// How a brick of a lattice is cut into cells. All diagonals run from lower to upper.
enum class Cut : std::uint8_t { none, triangles, upright_prisms, lying_prisms, tetrahedra };

struct Brick {
  std::array<int, 3> position;
  Cut cut;
};

/// Their corners are numbered with a bit for each axis.
inline std::vector<RootMesh::Cell> cells_of_brick(Cut cut, int dimension) {
  using enum Shape;
  if (cut == Cut::triangles) return {{triangle, {0, 1, 3}}, {triangle, {0, 3, 2}}};
  if (cut == Cut::upright_prisms) return {{prism, {0, 1, 3, 4, 5, 7}}, {prism, {0, 3, 2, 4, 7, 6}}};
  if (cut == Cut::lying_prisms) return {{prism, {0, 2, 6, 1, 3, 7}}, {prism, {0, 6, 4, 1, 7, 5}}};
  if (cut == Cut::none) return {{dimension == 2 ? quadrilateral : hexahedron, {0, 1, 3, 2, 4, 5, 7, 6}}};
  return {{tetrahedron, {0, 1, 3, 7}}, {tetrahedron, {0, 3, 2, 7}}, {tetrahedron, {0, 2, 6, 7}},
          {tetrahedron, {0, 6, 4, 7}}, {tetrahedron, {0, 4, 5, 7}}, {tetrahedron, {0, 5, 1, 7}}};
}

/// Either of two rotations of the cell, which together give all.
inline void rotate_cell(RootMesh::Cell& cell, bool second) {
  if (is_tensor_product(cell.shape)) return turn_cell(cell.corners, second && cell.shape == Shape::hexahedron);
  std::array order = {1, 2, 0, 3, 4, 5};
  if (cell.shape == Shape::tetrahedron && second) order = {1, 0, 3, 2, 4, 5};
  if (cell.shape == Shape::prism) order = second ? std::array{3, 5, 4, 0, 2, 1} : std::array{1, 2, 0, 4, 5, 3};
  const auto before = cell.corners;
  for (std::size_t i = 0; i < order.size(); ++i) cell.corners[i] = before[order[i]];
}

/// Bricks of side 1/2, with every vertex moved, shuffled vertex numbers and cells rotated at random.
inline RootMesh patchwork(int dimension, const std::vector<Brick>& bricks) {
  RootMesh mesh;
  mesh.dimension = dimension;
  constexpr int side = 8;
  std::vector<std::int32_t> places;
  for (const auto& [at, cut] : bricks) {
    for (RootMesh::Cell cell : cells_of_brick(cut, dimension)) {
      for (std::int32_t& corner : std::span(cell.corners).first(cell.vertices().size())) {
        corner = at[0] + corner % 2 + side * (at[1] + corner / 2 % 2 + side * (at[2] + corner / 4));
        places.push_back(corner);
      }
      for (int turn = 0; turn < 12; ++turn) {
        const std::uint64_t choice = random_key(mesh.cells.size(), turn) % 3;
        if (choice > 0) rotate_cell(cell, choice == 2);
      }
      mesh.cells.push_back(cell);
    }
  }
  std::ranges::sort(places, {}, [](std::int32_t place) { return random_key(7, place); });
  places.erase(std::ranges::unique(places).begin(), places.end());
  for (const std::int32_t place : places) {
    const std::array steps = {place % side, place / side % side, place / side / side};
    Point& vertex = mesh.vertices.emplace_back();
    for (int axis = 0; axis < dimension; ++axis) vertex[axis] = (steps[axis] + 0.2 * random_uniform(place, axis)) / 2;
  }
  for (RootMesh::Cell& cell : mesh.cells) {
    for (std::int32_t& corner : std::span(cell.corners).first(cell.vertices().size())) {
      corner = static_cast<std::int32_t>(std::ranges::find(places, corner) - places.begin());
    }
  }
  return mesh;
}

inline Point bent(const Point& p, int dimension) {
  return {p[0] + 0.1 * std::sin(2 * p[1] + p[2]), p[1] + 0.1 * p[0] * p[0],
          dimension == 2 ? 0 : p[2] + 0.1 * std::cos(p[0] - 2 * p[1])};
}

/// With quadratic cells, whose nodes are `bent`.
inline RootMesh curved(RootMesh mesh) {
  mesh.geometry_order = 2;
  for (const RootMesh::Cell& cell : mesh.cells) {
    const Element& linear = Element::of(cell.shape, 1);
    std::vector<Point> corners;
    for (const int corner : linear.mfem_numbers()) corners.push_back(mesh.vertices[cell.corners[corner]]);
    for (Point& node : mesh.curved_cells.emplace_back(Element::of(cell.shape, 2).nodes())) {
      node = bent(mesh_files::position_at(linear.values(node), corners), mesh.dimension);
    }
  }
  return mesh;
}

inline RootMesh mixed_in_plane() {
  using enum Cut;
  return patchwork(2, {{{0, 0}, none}, {{1, 0}, triangles}, {{0, 1}, triangles}, {{1, 1}, none}, {{2, 1}, none}});
}

/// Prisms meet a hexahedron, tetrahedra, and other prisms with their axes both crossed and not.
inline RootMesh mixed_in_space() {
  using enum Cut;
  return patchwork(
      3, {{{0, 0, 0}, upright_prisms}, {{0, 1, 0}, lying_prisms}, {{1, 0, 0}, none}, {{0, 0, 1}, tetrahedra}});
}

struct Sample {
  std::string name;
  RootMesh root;
};

inline std::vector<Sample> samples() {
  using enum Cut;
  const auto square = [](int dimension, Cut cut) {
    return patchwork(dimension, {{{0, 0}, cut}, {{1, 0}, cut}, {{0, 1}, cut}, {{1, 1}, cut}});
  };
  return {{"triangles", square(2, triangles)},
          {"quadrilaterals", square(2, none)},
          {"mixed in 2D", mixed_in_plane()},
          {"curved in 2D", curved(mixed_in_plane())},
          {"tetrahedra", patchwork(3, {{{0, 0, 0}, tetrahedra}, {{1, 0, 0}, tetrahedra}})},
          {"hexahedra", square(3, none)},
          {"prisms", patchwork(3, {{{0, 0, 0}, upright_prisms}, {{0, 0, 1}, upright_prisms}})},
          {"mixed in 3D", mixed_in_space()},
          {"curved in 3D", curved(mixed_in_space())}};
}

}  // namespace infem::testing
