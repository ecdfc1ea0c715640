#pragma once

#include "mesh/element.hpp"

namespace infem {

/// The rule on the nodes of a quadrilateral or hexahedron of this order, or on those of one face. It is exact to the
/// degree 2 order - 1, and makes that element's mass matrix diagonal.
Quadrature lobatto_rule(Shape shape, int order, int face);

}  // namespace infem
