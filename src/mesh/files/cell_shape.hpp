#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "mesh/box.hpp"
#include "mesh/shape.hpp"

// Reference cells and their Lagrange maps. Corners, edges and faces are numbered as in MFEM, on [0, 1]^d.
namespace infem::mesh_files {

inline constexpr int shape_count = 5;
inline constexpr int max_order = 3;
inline constexpr int max_cell_nodes = 64;

/// The reference coordinates of a node, times the order.
using Lattice = std::array<int, 3>;

struct ReferenceCell {
  std::string_view name;
  int dimension;
  std::vector<Lattice> corners;
  std::vector<std::array<int, 2>> edges;
  /// The corners of each face, anticlockwise seen from outside. In 2D, the edges, with the cell on their left.
  std::vector<std::vector<int>> faces;
};

[[nodiscard]] const ReferenceCell& reference_cell(Shape shape);

/// The nodes of a cell: its corners, then the other points of the equispaced lattice, x fastest and z slowest.
[[nodiscard]] const std::vector<Lattice>& lattice_nodes(Shape shape, int order);
/// The reference coordinates of `lattice_nodes`.
[[nodiscard]] std::vector<Point> reference_nodes(Shape shape, int order);
/// Where `node` is in `lattice_nodes`, which must hold it.
[[nodiscard]] int lattice_position(Shape shape, int order, const Lattice& node);

/// The Lagrange functions of a cell's nodes at one reference point.
struct LagrangeBasis {
  std::vector<double> values;
  std::vector<Point> gradients;
};

[[nodiscard]] LagrangeBasis lagrange_basis(Shape shape, int order, const Point& reference);

/// [j][i] is the derivative of coordinate i along reference axis j: each entry is a tangent. In 2D, [2] is (0, 0, 1).
using Jacobian = std::array<Point, 3>;

// These take a cell's node coordinates and work relative to the first, so that map coordinates cost no digits.
[[nodiscard]] Point position_at(std::span<const double> values, std::span<const Point> nodes);
[[nodiscard]] Jacobian jacobian_at(int dimension, std::span<const Point> gradients, std::span<const Point> nodes);

}  // namespace infem::mesh_files
