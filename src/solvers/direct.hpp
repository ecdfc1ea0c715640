#pragma once

#include <memory>

#include "operators/sparse_matrix.hpp"

namespace infem {

class SparseFactors;

/// Whether this build factors with MUMPS, on all ranks. Otherwise Eigen does, on the first.
bool has_mumps();

/// A sparse factorisation. One serves the matrix and its transpose.
class Factorization {
 public:
  /// A matrix that `is_scaled` has its diagonal and its Schur complements of order 1, so that most pivots can stay on
  /// the diagonal, which keeps the factors much sparser. Throws SolveError if the matrix is singular. Collective.
  Factorization(const HostMatrix& matrix, bool symmetric, bool is_scaled = false);
  ~Factorization();

  /// Collective.
  [[nodiscard]] Vector solve(const Vector& b, bool transposed) const;

 private:
  std::unique_ptr<SparseFactors> factors_;  // Eigen's are null but on the first rank
  std::shared_ptr<const IndexMap> map_;
};

/// The inverse of a small matrix that this rank holds whole, so that a device can solve with one product. Rows and
/// columns of `fixed` entries, if any are given, are zero. Throws SolveError if the matrix is singular.
HostMatrix dense_inverse(const HostMatrix& matrix, const std::vector<std::uint8_t>& fixed);

}  // namespace infem
