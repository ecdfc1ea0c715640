#pragma once

#include <optional>
#include <vector>

#include "operators/sparse_matrix.hpp"
#include "solvers/aggregation.hpp"

namespace infem {

/// The next coarser level of AMG: its operator is the Galerkin product.
struct AlgebraicLevel {
  HostMatrix interpolation, restriction, matrix;
};

struct AlgebraicOptions {
  int dimension = 3;
  int components = 1;  ///< a rank's rows hold one after the other
  std::int64_t coarsest_size = 100;
};

/// The level below `matrix` with this interpolation. Collective.
AlgebraicLevel galerkin_level(HostMatrix matrix, HostMatrix interpolation);

/// hypre chooses the interpolation, on the host, from `guide` if there is one and else from `matrix`. Collective.
std::vector<AlgebraicLevel> algebraic_levels(HostMatrix matrix, std::optional<HostMatrix> guide,
                                             const AlgebraicOptions& options);

/// By smoothed aggregation, with `vectors` in the range of every level. Below a small level, every rank holds them
/// whole. Collective.
std::vector<AlgebraicLevel> aggregated_levels(const HostMatrix& matrix, NearNullSpace vectors,
                                              std::int64_t coarsest_size);

}  // namespace infem
