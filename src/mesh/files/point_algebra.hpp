#pragma once

#include <cmath>

#include "mesh/files/cell_shape.hpp"

namespace infem::mesh_files {

inline Point difference(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
inline double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double length(const Point& a) { return std::sqrt(dot(a, a)); }

inline Point cross(const Point& a, const Point& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

inline void add_scaled(Point& sum, double factor, const Point& term) {
  for (int axis = 0; axis < 3; ++axis) sum[axis] += factor * term[axis];
}

inline Point to_point(const Lattice& node, int order = 1) {
  const double steps = order;
  return {node[0] / steps, node[1] / steps, node[2] / steps};
}

inline double determinant(const Jacobian& jacobian) { return dot(cross(jacobian[0], jacobian[1]), jacobian[2]); }

/// The image of a direction in the reference cell.
inline Point tangent(const Jacobian& jacobian, const Point& direction) {
  Point image{};
  for (int axis = 0; axis < 3; ++axis) add_scaled(image, direction[axis], jacobian[axis]);
  return image;
}

}  // namespace infem::mesh_files
