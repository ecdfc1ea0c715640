#pragma once

#include <memory>
#include <span>

#include "solvers/factors/front_tree.hpp"
#include "solvers/sparse_factors.hpp"

namespace infem {

/// Eigen's sparse LU, which exchanges rows where a pivot is below `threshold` times the largest entry of its column.
/// Without `places` for the columns, it finds an order that bounds the fill under any exchanges. Throws SolveError if
/// the matrix is singular.
std::unique_ptr<SparseFactors> pivoted_lu(const Sparsity& sparsity, std::span<const double> values,
                                          std::span<const std::int32_t> places = {}, double threshold = 1);

}  // namespace infem
