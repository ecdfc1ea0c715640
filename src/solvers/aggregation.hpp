#pragma once

#include <cstdint>
#include <vector>

#include "mesh/space.hpp"
#include "operators/sparse_matrix.hpp"

// Smoothed aggregation (Vaněk, Mandel and Brezina, 1996). Its coarse levels hold given vectors exactly, which
// elasticity needs: a part that turns costs as little energy as one that shifts.
namespace infem {

/// Vectors that an operator nearly annuls, on this rank's rows.
struct NearNullSpace {
  int count = 0;
  std::vector<double> values;       ///< [row][vector]
  std::vector<std::int32_t> nodes;  ///< of each row; the rows of a node are aggregated together
};

/// The shifts and turns of a field with one component for each axis, zero at the `fixed` entries.
NearNullSpace rigid_motions(const Space& space, const std::vector<std::uint8_t>& fixed);

/// On the rows of all ranks. Collective.
NearNullSpace gathered(const NearNullSpace& vectors, const Communicator& communicator);

/// Groups this rank's strongly coupled nodes. The columns are orthonormal and span `vectors` on each group; `vectors`
/// become those of the coarse level. Collective.
HostMatrix tentative_interpolation(const HostMatrix& matrix, NearNullSpace& vectors);

/// The step of damped Jacobi that smooths such an interpolation, I - ω D⁻¹ A. Collective.
HostMatrix jacobi_step(HostMatrix matrix);

}  // namespace infem
