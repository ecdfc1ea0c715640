#pragma once

#include <array>
#include <memory>
#include <vector>

#include "operators/field_space.hpp"
#include "solvers/reordering.hpp"

namespace infem {

/// The operator of a u v + the sum over the axes of b du/dx dv/dx in the cells, and c u v on the whole boundary.
struct SeparableTerms {
  double mass = 0;
  Point stiffness = {};
  double boundary = 0;
};

/// Solves with such an operator on a box exactly, in the eigenvectors of each axis (fast diagonalisation). That takes
/// two small dense products for each axis, and no iteration.
class SeparableSolver {
 public:
  /// A scalar field on the CPU, in a box of quadrilaterals or hexahedra with so few ranks, and nodes along each axis,
  /// that this beats multigrid.
  static bool suits(const FieldSpace& space);

  /// The operator must be positive definite. Collective.
  SeparableSolver(const FieldSpace& space, const SeparableTerms& terms);

  /// Collective.
  [[nodiscard]] Vector solve(const Vector& b) const;

 private:
  struct Axis {
    std::size_t size = 0;
    std::vector<double> eigenvalues;
    std::vector<double> to_modes, to_nodes;  // [input][output], with padded rows
    std::shared_ptr<const Layout> layout;    // of the lattice with this axis fastest, whole lines to a rank
    std::unique_ptr<Reordering> lines;       // to this rank's lines, [place along the axis][line]; null on one rank
  };

  /// Multiplies along each axis, slowest first, which then becomes the fastest.
  [[nodiscard]] Vector transform(Vector x, std::vector<double> Axis::* matrix) const;
  void divide_by_eigenvalues(Vector& modes) const;

  double mass_;
  std::vector<Axis> axes_;
  std::unique_ptr<Reordering> to_lattice_, from_lattice_;  // null if the space is numbered like the lattice
  std::shared_ptr<const Layout> layout_;
};

}  // namespace infem
