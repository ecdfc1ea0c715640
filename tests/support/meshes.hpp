#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "mesh/root_mesh.hpp"

namespace infem::testing {

/// The same cell, starting at another corner: a quarter turn about z, or in 3D also one about x.
inline void turn_cell(std::array<std::int32_t, 8>& corners, bool about_x) {
  constexpr std::array<std::array<int, 8>, 2> turns = {{{1, 2, 3, 0, 5, 6, 7, 4}, {3, 2, 6, 7, 0, 1, 5, 4}}};
  const auto before = corners;
  for (int i = 0; i < 8; ++i) corners[i] = before[turns[about_x ? 1 : 0][i]];
}

/// The unit square or cube with its inner vertices moved, so that no cell is affine, with shuffled vertex numbers and
/// with cells turned at random.
inline RootMesh distorted_mesh(int dimension, int cells, std::uint64_t seed = 1) {
  const int side = cells + 1;
  const int count = dimension == 2 ? side * side : side * side * side;
  std::vector<std::int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::sort(numbers, {}, [&](int i) { return random_key(seed, i); });
  RootMesh mesh;
  mesh.dimension = dimension;
  mesh.vertices.resize(count);
  for (int i = 0; i < count; ++i) {
    const std::array position = {i % side, i / side % side, i / side / side};
    for (int axis = 0; axis < dimension; ++axis) {
      const bool inner = position[axis] > 0 && position[axis] < cells;
      const double shift = inner ? 0.3 * (random_uniform(seed + 1, 3 * i + axis) - 0.5) : 0;
      mesh.vertices[numbers[i]][axis] = (position[axis] + shift) / cells;
    }
    if (std::ranges::count(position, cells) > 0) continue;
    RootMesh::Cell cell{dimension == 2 ? Shape::quadrilateral : Shape::hexahedron, {}};
    const std::array steps = {0, 1, 1 + side, side};
    for (int corner = 0; corner < 1 << dimension; ++corner) {
      cell.corners[corner] = numbers[i + steps[corner % 4] + corner / 4 * side * side];
    }
    for (int turn = 0; turn < 4; ++turn) {
      const std::uint64_t choice = random_key(seed + 2, 4 * i + turn) % dimension;
      if (choice > 0) turn_cell(cell.corners, choice == 2);
    }
    mesh.cells.push_back(cell);
  }
  return mesh;
}

}  // namespace infem::testing
