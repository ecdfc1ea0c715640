#pragma once

#include <memory>
#include <span>
#include <vector>

#include "operators/sparse_matrix.hpp"

namespace infem {

/// What a library has made of a sparse matrix.
class SparseFactors {
 public:
  virtual ~SparseFactors() = default;
  /// Turns a load into its solution. The first rank has all `values`, and the others none.
  virtual void solve(std::vector<double>& values, bool transposed) = 0;
  /// The same for several, with the same results.
  virtual void solve_block(std::span<std::vector<double>> columns, bool transposed) {
    for (std::vector<double>& values : columns) solve(values, transposed);
  }
};

/// Null in a build without MUMPS. Throws SolveError or ResourceError. Collective, as is all that the result does, its
/// destruction included.
std::unique_ptr<SparseFactors> mumps_factors(const HostMatrix& matrix, bool symmetric);

}  // namespace infem
