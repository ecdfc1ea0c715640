#pragma once

#include "base/reporter.hpp"
#include "mesh/point_location.hpp"
#include "model/description.hpp"

namespace infem {

struct PlacedPoints {
  std::vector<Point> points;  ///< all of them, after any snapping
  std::vector<LocatedPoint> owned;

  [[nodiscard]] std::vector<CellPoint> places() const;
};

/// Notes how many points were snapped. Throws InputError if one is outside the mesh even so. Collective.
PlacedPoints place_points(const Mesh& mesh, const PointSet& points, Reporter& reporter = Reporter::silent());

}  // namespace infem
