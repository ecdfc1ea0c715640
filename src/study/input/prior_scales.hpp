#pragma once

#include <array>
#include <optional>

#include "model/description.hpp"

// Far from a boundary the bilaplacian prior is a Matérn field of smoothness nu = 2 - dimension / 2.
namespace infem {

using Matrix3 = std::array<std::array<double, 3>, 3>;

struct PriorCoefficients {
  double gamma = 1, delta = 1;
  Matrix3 anisotropy = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
};

/// Empty unless the prior is elliptic and has the same coefficients everywhere.
std::optional<PriorCoefficients> constant_coefficients(const PriorDescription& prior);

struct PriorScales {
  double std = 1;  ///< of the field's value at a point
  /// Along each axis, the distance at which the correlation has fallen to about 0.14; 0 beyond the dimension.
  std::array<double, 3> correlation_length = {0, 0, 0};
};

/// That of the mesh, or of the faces that the parameter lives on.
inline int dimension_of(const ParameterDescription& parameter, int of_mesh) {
  return of_mesh - (parameter.faces ? 1 : 0);
}

/// Only for the bilaplacian with constant coefficients. The laplacian's pointwise variance grows without bound as the
/// mesh is refined.
std::optional<PriorScales> prior_scales(const PriorDescription& prior, int dimension);

/// Sets gamma, delta and a diagonal anisotropy of determinant 1 so that the bilaplacian `prior` has these scales, or
/// has them locally if they vary slowly.
void set_prior_scales(PriorDescription& prior, const form::Expr& std, const std::array<form::Expr, 3>& lengths,
                      int dimension);

}  // namespace infem
