#pragma once

#include <cstdint>
#include <vector>

#include "mesh/space.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem {

/// The meshes of a box end where its ranks would get too few cells. These are the interpolations from the further
/// halvings that one rank would have made, finest first, until at most `coarsest_size` unknowns are left. The coarse
/// unknowns are the free nodes, which the ranks own in whole lines along x, so that each has few neighbours.
///
/// `space` is scalar, of order 1, on a box of quadrilaterals or hexahedra. Collective.
std::vector<HostMatrix> box_halvings(const Space& space, const std::vector<std::uint8_t>& fixed,
                                     std::int64_t coarsest_size);

}  // namespace infem
