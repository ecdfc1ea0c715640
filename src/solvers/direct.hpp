#pragma once

#include <memory>

#include "operators/sparse_matrix.hpp"

namespace infem {

struct SparseFactors;

/// A sparse factorisation, gathered on the first rank. One serves the matrix and its transpose.
class Factorization {
 public:
  /// Throws SolveError if the matrix is singular. Collective.
  Factorization(const HostMatrix& matrix, bool symmetric);
  ~Factorization();

  /// Collective.
  [[nodiscard]] Vector solve(const Vector& b, bool transposed) const;

 private:
  std::unique_ptr<SparseFactors> factors_;  // null on the other ranks
  std::shared_ptr<const IndexMap> map_;
};

/// The inverse of a small matrix that this rank holds whole, so that a device can solve with one product. Rows and
/// columns of `fixed` entries, if any are given, are zero. Throws SolveError if the matrix is singular.
HostMatrix dense_inverse(const HostMatrix& matrix, const std::vector<std::uint8_t>& fixed);

}  // namespace infem
