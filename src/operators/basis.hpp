#pragma once

#include <array>
#include <vector>

#include "mesh/element.hpp"

namespace infem {

/// At a point a scalar field has 1 + dimension slots: its value, then its derivatives along the reference axes. The
/// components of a vector field follow each other.
constexpr int slot_of(int dimension, int component, int derivative) {
  return component * (dimension + 1) + 1 + derivative;
}

/// An element at the points of a rule.
struct Basis {
  int dimension = 0;
  int nodes = 0;
  int points = 0;

  // Tensor-product cells, for sum factorisation:
  int line_nodes = 0;
  std::array<int, 3> line_points = {1, 1, 1};
  std::array<LineTables, 3> lines;
  /// [point][point]: differentiates values along a line. Empty unless each axis has the same rule and enough points.
  std::vector<double> collocation;

  /// Other cells: [slot][point][node].
  std::vector<double> dense;

  [[nodiscard]] bool is_tensor_product() const { return line_nodes > 0; }
};

/// [slot][point][node], for a cell of any shape.
std::vector<double> dense_tables(const Element& element, std::span<const Point> points);

Basis make_basis(const Element& element, const Quadrature& rule);

/// The basis whose values are the products of two slots of `basis`. It has no derivatives. Integrating a coefficient
/// against it gives the diagonal of that coefficient's term.
Basis product_basis(const Basis& basis, int first_slot, int second_slot);

}  // namespace infem
