#include "model/points/locate.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/snapping.hpp"
#include "model/given/cell_function.hpp"

namespace infem {
namespace {

double distance_between(const Point& a, const Point& b) { return mesh_files::length(mesh_files::difference(a, b)); }

InputError outside_error(const Mesh& mesh, const PointSet& points, const std::vector<std::int32_t>& outside) {
  std::string extent;
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    const double rounding = 1e-12 * (mesh.upper[axis] - mesh.lower[axis]);
    const auto shown = [&](double end) { return std::abs(end) < rounding ? 0.0 : end; };
    extent +=
        fmt::format("{}[{:.12g}, {:.12g}]", axis > 0 ? " x " : "", shown(mesh.lower[axis]), shown(mesh.upper[axis]));
  }
  const Point& first = points.points[outside.front()];
  std::string advice = mesh.spacing ? "" : ", and whether it lies in a hole or beyond a curved side";
  if (const auto near = nearest_on_boundary(mesh, {&first, 1}, 0.05 * distance_between(mesh.lower, mesh.upper))[0]) {
    advice += fmt::format(". It is {:.3g} from the boundary, onto which a longer `snap` distance would move it",
                          distance_between(first, *near));
  }
  return InputError(fmt::format(
      "{}: point {} is outside the mesh, which spans {}; {} of the {} points {} outside; check the units and the "
      "order of the coordinates{}",
      points.origins[outside.front()], format_point(first, mesh.dimension), extent, outside.size(),
      points.points.size(), outside.size() == 1 ? "is" : "are", advice));
}

void snap(const Mesh& mesh, const PointSet& given, const std::vector<std::int32_t>& outside, std::vector<Point>& points,
          Reporter& reporter) {
  std::vector<Point> strays;
  for (const std::int32_t number : outside) strays.push_back(points[number]);
  const auto nearest = nearest_on_boundary(mesh, strays, given.snap);
  std::size_t moved = 0, farthest = 0;
  double longest = 0;
  for (std::size_t i = 0; i < outside.size(); ++i) {
    if (!nearest[i]) continue;
    points[outside[i]] = *nearest[i];
    ++moved;
    if (distance_between(strays[i], *nearest[i]) < longest) continue;
    longest = distance_between(strays[i], *nearest[i]);
    farthest = outside[i];
  }
  if (moved == 0) return;
  reporter.note(fmt::format("{}: snapped {} point{} onto the boundary; this one moved farthest, by {:.3g}",
                            given.origins[farthest], moved, moved == 1 ? "" : "s", longest));
}

}  // namespace

std::vector<CellPoint> PlacedPoints::places() const {
  std::vector<CellPoint> result;
  for (const LocatedPoint& point : owned) result.push_back({point.cell, point.reference});
  return result;
}

PlacedPoints place_points(const Mesh& mesh, const PointSet& points, Reporter& reporter) {
  std::vector<Point> moved = points.points;
  PointLocations locations = locate_points(mesh, moved);
  if (!locations.outside.empty() && points.snap > 0) {
    snap(mesh, points, locations.outside, moved, reporter);
    locations = locate_points(mesh, moved);
  }
  if (!locations.outside.empty()) throw outside_error(mesh, points, locations.outside);
  return {std::move(moved), std::move(locations.owned)};
}

}  // namespace infem
