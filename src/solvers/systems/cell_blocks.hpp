#pragma once

#include <memory>
#include <vector>

#include "mesh/space.hpp"
#include "solvers/algebraic_levels.hpp"

namespace infem {

/// The inverses of the blocks that a matrix on a broken `space` has within the cells. Collective.
HostMatrix cell_inverses(const HostMatrix& matrix, const Space& space);

/// The first level of multigrid for a broken space. It smooths by a polynomial in the block Jacobi matrix of the cells,
/// which needs no order of them and so is the same on any ranks and device.
class CellBlockCycle final : public Operator {
 public:
  /// Of `coarser`, only the transfers are read. `below` solves there. Collective.
  CellBlockCycle(const HostMatrix& matrix, const Space& space, const std::shared_ptr<const Layout>& layout,
                 bool symmetric, const AlgebraicLevel& coarser, std::shared_ptr<const Layout> coarse_layout,
                 std::shared_ptr<const Operator> below);

  void apply(const Vector& x, Vector& y) const override;

 private:
  [[nodiscard]] double largest_eigenvalue(Vector noise) const;

  SparseMatrix matrix_, inverses_, interpolation_, restriction_;
  std::shared_ptr<const Layout> coarse_layout_;
  std::shared_ptr<const Operator> below_;
  std::vector<double> roots_;  // of the smoother's polynomial
};

}  // namespace infem
