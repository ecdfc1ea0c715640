#include "mesh/files/cell_shape.hpp"

#include <algorithm>
#include <cassert>

#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

/// An affine function that is 0 on one face of the reference cell and 1 at the corners off that face.
struct FaceDistance {
  int constant;
  Lattice slope;

  /// How many layers of the lattice lie between the face and `node`; negative outside the cell.
  [[nodiscard]] int layers(const Lattice& node, int order) const {
    return order * constant + slope[0] * node[0] + slope[1] * node[1] + slope[2] * node[2];
  }
};

const std::vector<FaceDistance>& face_distances(Shape shape) {
  constexpr FaceDistance x{0, {1, 0, 0}}, y{0, {0, 1, 0}}, z{0, {0, 0, 1}};
  constexpr FaceDistance far_x{1, {-1, 0, 0}}, far_y{1, {0, -1, 0}}, far_z{1, {0, 0, -1}};
  constexpr FaceDistance far_xy{1, {-1, -1, 0}}, far_xyz{1, {-1, -1, -1}};
  static const std::array<std::vector<FaceDistance>, shape_count> table = {{{x, y, far_xy},
                                                                            {x, y, far_x, far_y},
                                                                            {x, y, z, far_xyz},
                                                                            {x, y, z, far_x, far_y, far_z},
                                                                            {x, y, z, far_xy, far_z}}};
  return table[static_cast<int>(shape)];
}

std::vector<Lattice> list_nodes(Shape shape, int order) {
  const ReferenceCell& cell = reference_cell(shape);
  std::vector<Lattice> nodes = cell.corners;
  for (Lattice& corner : nodes) corner = {order * corner[0], order * corner[1], order * corner[2]};
  for (int k = 0; k <= (cell.dimension == 3 ? order : 0); ++k) {
    for (int j = 0; j <= order; ++j) {
      for (int i = 0; i <= order; ++i) {
        const Lattice node = {i, j, k};
        const auto within = [&](const FaceDistance& face) { return face.layers(node, order) >= 0; };
        if (std::ranges::all_of(face_distances(shape), within) && std::ranges::count(nodes, node) == 0) {
          nodes.push_back(node);
        }
      }
    }
  }
  return nodes;
}

}  // namespace

const ReferenceCell& reference_cell(Shape shape) {
  static const std::array<ReferenceCell, shape_count> cells = {{
      {"triangle", 2, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, {{0, 1}, {1, 2}, {2, 0}}, {{0, 1}, {1, 2}, {2, 0}}},
      {"quadrilateral",
       2,
       {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}},
       {{0, 1}, {1, 2}, {2, 3}, {3, 0}},
       {{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
      {"tetrahedron",
       3,
       {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
       {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}},
       {{1, 2, 3}, {0, 3, 2}, {0, 1, 3}, {0, 2, 1}}},
      {"hexahedron",
       3,
       {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}},
       {{0, 1}, {1, 2}, {3, 2}, {0, 3}, {4, 5}, {5, 6}, {7, 6}, {4, 7}, {0, 4}, {1, 5}, {2, 6}, {3, 7}},
       {{3, 2, 1, 0}, {0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {3, 0, 4, 7}, {4, 5, 6, 7}}},
      {"prism",
       3,
       {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
       {{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}, {0, 3}, {1, 4}, {2, 5}},
       {{0, 2, 1}, {3, 4, 5}, {0, 1, 4, 3}, {1, 2, 5, 4}, {2, 0, 3, 5}}},
  }};
  return cells[static_cast<int>(shape)];
}

const std::vector<Lattice>& lattice_nodes(Shape shape, int order) {
  assert(order >= 1 && order <= max_order);
  static const auto table = [] {
    std::array<std::vector<Lattice>, std::size_t{shape_count} * max_order> all;
    for (int entry = 0; entry < shape_count * max_order; ++entry) {
      all[entry] = list_nodes(static_cast<Shape>(entry / max_order), entry % max_order + 1);
    }
    return all;
  }();
  return table[static_cast<int>(shape) * max_order + order - 1];
}

std::vector<Point> reference_nodes(Shape shape, int order) {
  std::vector<Point> points;
  for (const Lattice& node : lattice_nodes(shape, order)) points.push_back(to_point(node, order));
  return points;
}

int lattice_position(Shape shape, int order, const Lattice& node) {
  const std::vector<Lattice>& nodes = lattice_nodes(shape, order);
  const auto found = std::ranges::find(nodes, node);
  assert(found != nodes.end());
  return static_cast<int>(found - nodes.begin());
}

// On every shape, a node's function is the product that vanishes on each layer between the node and each face.
LagrangeBasis lagrange_basis(Shape shape, int order, const Point& reference) {
  LagrangeBasis basis;
  for (const Lattice& node : lattice_nodes(shape, order)) {
    double value = 1;
    Point gradient{};
    for (const FaceDistance& face : face_distances(shape)) {
      const Point slope = to_point(face.slope);
      const int layers = face.layers(node, order);
      for (int layer = 0; layer < layers; ++layer) {
        const double factor = (order * (face.constant + dot(slope, reference)) - layer) / (layers - layer);
        for (double& derivative : gradient) derivative *= factor;
        add_scaled(gradient, value * order / (layers - layer), slope);
        value *= factor;
      }
    }
    basis.values.push_back(value);
    basis.gradients.push_back(gradient);
  }
  return basis;
}

Point position_at(std::span<const double> values, std::span<const Point> nodes) {
  Point position{};
  for (std::size_t node = 1; node < nodes.size(); ++node) {
    add_scaled(position, values[node], difference(nodes[node], nodes[0]));
  }
  add_scaled(position, 1, nodes[0]);
  return position;
}

Jacobian jacobian_at(int dimension, std::span<const Point> gradients, std::span<const Point> nodes) {
  Jacobian jacobian{};
  for (std::size_t node = 1; node < nodes.size(); ++node) {
    const Point offset = difference(nodes[node], nodes[0]);
    for (int axis = 0; axis < 3; ++axis) add_scaled(jacobian[axis], gradients[node][axis], offset);
  }
  if (dimension == 2) jacobian[2] = {0, 0, 1};
  return jacobian;
}

}  // namespace infem::mesh_files
