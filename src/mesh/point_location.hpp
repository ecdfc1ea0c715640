#pragma once

#include <span>
#include <vector>

#include "mesh/mesh.hpp"

namespace infem {

struct LocatedPoint {
  std::int32_t number;  ///< in the list that was searched for
  std::int32_t cell;
  Point reference;
};

struct PointLocations {
  std::vector<LocatedPoint> owned;    ///< the points that this rank serves, by ascending number
  std::vector<std::int32_t> outside;  ///< the points that no rank found
};

/// Every rank passes the same points. Of the cells that hold a point, to within 1e-8 of their size, the one with the
/// lowest id serves it. Costs cells times the logarithm of the points. Collective.
PointLocations locate_points(const Mesh& mesh, std::span<const Point> points);

}  // namespace infem
