#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mesh/mesh.hpp"

namespace infem {

/// For each point the nearest one on the outer boundary, if that is within `reach`. On a curved face the point is on
/// the face and close to the nearest. Every rank passes the same points and gets the same result. Collective.
std::vector<std::optional<Point>> nearest_on_boundary(const Mesh& mesh, std::span<const Point> points, double reach);

}  // namespace infem
