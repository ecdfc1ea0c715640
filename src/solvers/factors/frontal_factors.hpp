#pragma once

#include <memory>
#include <span>
#include <vector>

#include "solvers/factors/front_tree.hpp"
#include "solvers/sparse_factors.hpp"

namespace infem {

/// A = L D U, with every pivot on the diagonal, in the order of a tree.
class FrontalFactors final : public SparseFactors {
 public:
  /// `values` are those of the tree's sparsity.
  FrontalFactors(std::shared_ptr<const FrontTree> tree, std::span<const double> values);

  /// Whether the matrix is symmetric and definite, or else no pivot was below `threshold` times the largest entry of
  /// its column. Otherwise the factors are not to be trusted, and rows must be exchanged.
  [[nodiscard]] bool is_stable(double threshold) const;

  void solve(std::vector<double>& values, bool transposed) override { solve_block({&values, 1}, transposed); }
  void solve_block(std::span<std::vector<double>> columns, bool transposed) override;

 private:
  template <int Width>
  class Elimination;

  std::shared_ptr<const FrontTree> tree_;
  // The strips of L and then, without symmetry, of Uᵀ. The diagonal holds 1 / D.
  std::unique_ptr<double[]> factors_;
  double largest_multiplier_ = 0;
  std::size_t positive_pivots_ = 0, negative_pivots_ = 0;
};

}  // namespace infem
