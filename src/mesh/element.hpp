#pragma once

#include <array>
#include <span>
#include <vector>

#include "mesh/box.hpp"
#include "mesh/shape.hpp"

namespace infem {

/// A face of a reference cell, numbered as MFEM does.
struct ReferenceFace {
  std::vector<Point> corners;
  Point normal;  ///< outward, of unit length
  /// On a tensor-product cell, the axis that the face is normal to.
  [[nodiscard]] int axis() const { return normal[0] != 0 ? 0 : (normal[1] != 0 ? 1 : 2); }
  [[nodiscard]] Point centre() const;
};

const std::vector<ReferenceFace>& reference_faces(Shape shape);
Point reference_centre(Shape shape);
/// How far `point` lies outside the reference cell; not positive inside.
double distance_outside(Shape shape, const Point& point);

/// The Lagrange polynomials of `nodes` at `points`, each table [point][node].
struct LineTables {
  std::vector<double> values, slopes;
};
LineTables tabulate_line(std::span<const double> nodes, std::span<const double> points);

/// The Lagrange element of one shape and order, with Gauss-Lobatto nodes. On tensor-product cells they are numbered
/// with x fastest, on the others as MFEM does. Order 0 is the constant, with its node at the centre.
class Element {
 public:
  /// Made once and kept. Not for use by several threads.
  static const Element& of(Shape shape, int order);

  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] int order() const { return order_; }
  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const std::vector<Point>& nodes() const { return nodes_; }
  /// The nodes along an edge.
  [[nodiscard]] const std::vector<double>& line_nodes() const { return line_nodes_; }
  /// MFEM's number of each node.
  [[nodiscard]] const std::vector<int>& mfem_numbers() const { return mfem_numbers_; }
  [[nodiscard]] std::vector<int> nodes_on_face(int face) const;
  /// The cell cut along its nodes into linear cells of its shape: [linear cell][corner, in MFEM's order].
  [[nodiscard]] std::vector<int> linear_cells() const;

  [[nodiscard]] std::vector<double> values(const Point& at) const;
  [[nodiscard]] std::vector<Point> gradients(const Point& at) const;

 private:
  Element(Shape shape, int order);

  Shape shape_;
  int order_;
  std::vector<Point> nodes_;
  std::vector<double> line_nodes_;
  std::vector<int> mfem_numbers_;
};

/// A rule on a reference cell or on one of its faces, in the cell's coordinates.
struct Quadrature {
  std::vector<Point> points;
  std::vector<double> weights;
  /// On a tensor-product cell the rule is the product of these, x fastest. Across a face there is one point.
  std::array<std::vector<double>, 3> line_points, line_weights;
};

constexpr int whole_cell = -1;

/// Exact to `degree`. `face` may be `whole_cell`.
Quadrature make_quadrature(Shape shape, int degree, int face = whole_cell);

}  // namespace infem
