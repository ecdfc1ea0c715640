#pragma once

#include <memory>
#include <span>
#include <vector>

#include "operators/sparse_matrix.hpp"

namespace infem {

class SparseFactors;
struct SparsityAnalysis;

/// Whether this build factors with MUMPS, on all ranks. Otherwise the first rank factors alone.
bool has_mumps();

/// What one factorisation leaves for the next with the same sparsity. It saves time, and changes no bit of a result.
using AnalysisCache = std::shared_ptr<SparsityAnalysis>;

/// A sparse factorisation. One serves the matrix and its transpose.
class Factorization {
 public:
  /// A matrix that `is_scaled` has its diagonal and its Schur complements of order 1, so that most pivots can stay on
  /// the diagonal, which keeps the factors much sparser. Throws SolveError if the matrix is singular. Collective.
  Factorization(const HostMatrix& matrix, bool symmetric, bool is_scaled = false, AnalysisCache* cache = nullptr);
  ~Factorization();

  /// Turns this rank's entries of each load into those of its solution. Collective, as are those below.
  void solve_in_place(std::span<std::vector<double>> columns, bool transposed) const;
  [[nodiscard]] std::vector<Vector> solve(std::span<const Vector> loads, bool transposed) const;
  [[nodiscard]] Vector solve(const Vector& b, bool transposed) const {
    return std::move(solve({&b, 1}, transposed)[0]);
  }

 private:
  std::unique_ptr<SparseFactors> factors_;  // without MUMPS, null but on the first rank
  Communicator ranks_;
  std::vector<std::int32_t> row_counts_;  // of each rank
};

/// So many loads pass through the factors together.
constexpr std::size_t direct_block_width = 8;

/// The inverse of a small matrix that this rank holds whole, so that a device can solve with one product. Rows and
/// columns of `fixed` entries, if any are given, are zero. Throws SolveError if the matrix is singular.
HostMatrix dense_inverse(const HostMatrix& matrix, const std::vector<std::uint8_t>& fixed);

}  // namespace infem
