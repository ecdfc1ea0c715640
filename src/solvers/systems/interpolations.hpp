#pragma once

#include <cstdint>
#include <vector>

#include "mesh/families/vector_space.hpp"
#include "operators/sparse_matrix.hpp"

// Matrices between spaces on one mesh, each with a row for every owned unknown of the last. All are collective.
namespace infem {

/// From a continuous space to one of its order or a higher one, which may be broken. `fixed` marks the owned entries of
/// `fine` that stay zero, and is replaced by those of `coarse` that must.
HostMatrix order_interpolation(const Space& coarse, const Space& fine, std::vector<std::uint8_t>& fixed);

/// The gradient of a scalar H1 field of the same order, in H(curl). In H(div) of 2D, it is turned by a right angle.
HostMatrix discrete_gradient(const Space& scalars, const VectorSpace& vectors);
/// From H(curl) to H(div) of the same order, in 3D.
HostMatrix discrete_curl(const VectorSpace& edges, const VectorSpace& faces);
/// Of a scalar H1 field times the unit vector along `axis`.
HostMatrix axis_interpolation(const Space& scalars, int axis, const VectorSpace& vectors);

}  // namespace infem
