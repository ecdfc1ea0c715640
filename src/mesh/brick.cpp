#include "mesh/brick.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/element.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem {

Position BrickCell::steps(const Point& reference, int order) const {
  Position node{};
  for (int axis = 0; axis < 3; ++axis) {
    node[axis] = frame[0][axis] * order;
    for (int i = 0; i < dimension_of(shape); ++i) {
      node[axis] += std::lround(reference[i] * order) * (frame[i + 1][axis] - frame[0][axis]);
    }
  }
  return node;
}

Point BrickCell::to_reference(const Point& in_brick) const {
  std::array<Point, 3> edges = {Point{}, Point{}, Point{0, 0, 1}};
  Point offset{};
  for (int axis = 0; axis < 3; ++axis) {
    offset[axis] = in_brick[axis] - static_cast<double>(frame[0][axis]);
    for (int i = 0; i < dimension_of(shape); ++i)
      edges[i][axis] = static_cast<double>(frame[i + 1][axis] - frame[0][axis]);
  }
  Point reference{};  // by Cramer's rule; the edges' determinant is 1
  for (int i = 0; i < 3; ++i)
    reference[i] = mesh_files::dot(offset, mesh_files::cross(edges[(i + 1) % 3], edges[(i + 2) % 3]));
  return reference;
}

int BrickCell::Side::attribute(int dimension) const {
  constexpr std::array in_plane = {4, 2, 1, 3};
  constexpr std::array in_space = {5, 3, 2, 4, 1, 6};
  const int side = 2 * axis + (is_upper ? 1 : 0);
  return dimension == 2 ? in_plane.at(side) : in_space.at(side);
}

std::optional<BrickCell::Side> BrickCell::side_of(int face) const {
  const std::vector<Point>& corners = reference_faces(shape)[face].corners;
  for (int axis = 0; axis < dimension_of(shape); ++axis) {
    const std::int64_t level = steps(corners.front(), 1)[axis];
    if (std::ranges::all_of(corners, [&](const Point& corner) { return steps(corner, 1)[axis] == level; })) {
      return Side{axis, level == 1};
    }
  }
  return std::nullopt;
}

std::vector<BrickCell> brick_cells(int dimension, bool simplices) {
  if (!simplices) {
    std::vector<Position> frame(dimension + 1, Position{});
    for (int axis = 0; axis < dimension; ++axis) frame[axis + 1][axis] = 1;
    return {{dimension == 2 ? Shape::quadrilateral : Shape::hexahedron, frame}};
  }
  // One for each order in which a path along the edges can take the axes.
  std::vector<BrickCell> cells;
  std::array axes = {0, 1, 2};
  do {
    std::vector<Position> corners(1, Position{});
    for (int i = 0; i < dimension; ++i) {
      corners.push_back(corners.back());
      ++corners.back()[axes[i]];
    }
    const bool mirrored = ((axes[0] > axes[1]) != (axes[0] > axes[2])) != (axes[1] > axes[2]);
    if (mirrored) std::swap(corners[0], corners[1]);
    cells.push_back({dimension == 2 ? Shape::triangle : Shape::tetrahedron, corners});
  } while (std::next_permutation(axes.begin(), axes.begin() + dimension));
  return cells;
}

}  // namespace infem
