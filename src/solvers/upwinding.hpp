#pragma once

#include "operators/sparse_matrix.hpp"

namespace infem {

/// Adds the least diffusion between each two unknowns that keeps their skew coupling from outweighing the symmetric
/// one. Cells that are too large for the advection give matrices that no point smoother converges on, and every coarse
/// enough level has such cells. A symmetric matrix stays as it is. Collective.
HostMatrix upwinded(HostMatrix matrix);

}  // namespace infem
