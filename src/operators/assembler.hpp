#pragma once

#include <memory>
#include <vector>

#include "operators/sparse_matrix.hpp"
#include "operators/stored_operator.hpp"

namespace infem {

/// Turns the operators of one pattern into sparse matrices on the host, from one download of their coefficients. The
/// sums are in double whatever the operator's precision, so rows that should sum to zero do. A fixed entry keeps only
/// its diagonal.
class Assembler {
 public:
  /// Collective, like all its methods.
  explicit Assembler(const OperatorPattern& pattern);

  [[nodiscard]] HostMatrix assemble(const StoredOperator& stored) const;

  /// A finite-difference stand-in, which couples only neighbouring nodes along the axes of tensor-product cells. On
  /// stretched cells the true matrix has large couplings of both signs along the weak axes, which mislead AMG.
  [[nodiscard]] HostMatrix assemble_edge_laplacian(const StoredOperator& stored) const;

 private:
  void find_sparsity();
  void add_cell(std::int32_t cell, const double* matrix, std::size_t stride, std::vector<double>& values) const;
  [[nodiscard]] HostMatrix finish(const std::vector<double>& values) const;

  std::shared_ptr<const FieldSpace> space_;  // on the CPU
  std::shared_ptr<const Constraints> constraints_;
  HostMatrix sparsity_;  // of this rank's cells, over its owned entries and ghosts; columns ascend
  CellTable places_;     // for small cells, where each entry of the matrix is among the values; [cell][column][row]
};

/// For each cell of a part, [cell][component][axis], how strongly the operator couples along the cell's axes.
std::vector<double> axis_stiffness(const StoredOperator& stored, std::size_t part);

}  // namespace infem
