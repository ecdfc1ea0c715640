#pragma once

#include <span>
#include <vector>

#include "form/expression.hpp"

// Linear algebra on expressions. Matrices are square and row-major, and a singular one gives infinities or NaNs.
namespace infem::form {

/// Up to here there are closed forms.
constexpr int max_cofactor_size = 3;

/// Up to `max_cofactor_size`.
Expr determinant(std::span<const Expr> matrix, int size);
std::vector<Expr> inverse(std::span<const Expr> matrix, int size);

/// matrix⁻¹ loads, by Gauss's elimination. `loads` is [row][any number of columns]. A pivot is the largest entry of its
/// column relative to the `row_sizes`, which are positive.
std::vector<Expr> eliminate(std::span<const Expr> matrix, std::span<const Expr> loads, std::span<const Expr> row_sizes);

}  // namespace infem::form
