#pragma once

#include <array>
#include <optional>

#include "model/description.hpp"

// Far from a boundary the bilaplacian prior is a Matérn field of smoothness nu = 2 - dimension / 2.
namespace infem {

struct PriorScales {
  double std = 1;  ///< of the field's value at a point
  /// Along each axis, the distance at which the correlation has fallen to about 0.14; 0 beyond the dimension.
  std::array<double, 3> correlation_length = {0, 0, 0};
};

/// Empty for the laplacian prior, whose pointwise variance grows without bound as the mesh is refined.
std::optional<PriorScales> prior_scales(const PriorDescription& prior, int dimension);

/// Sets gamma, delta and a diagonal anisotropy of determinant 1 so that the bilaplacian `prior` has these scales.
void set_prior_scales(PriorDescription& prior, const PriorScales& scales, int dimension);

}  // namespace infem
