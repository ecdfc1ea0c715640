#include "mesh/snapping.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include <utility>
#include "mesh/files/point_algebra.hpp"

namespace infem {
namespace {

using Weights = std::array<double, 3>;

/// The weights of the corners for the point of a triangle that is nearest to `target`. Two corners may be equal.
Weights nearest_in_triangle(const std::array<Point, 3>& corners, const Point& target) {
  namespace algebra = mesh_files;
  const Point a = algebra::difference(corners[1], corners[0]), b = algebra::difference(corners[2], corners[0]);
  const Point offset = algebra::difference(target, corners[0]), normal = algebra::cross(a, b);
  if (const double area = algebra::dot(normal, normal); area > 0 && corners[1] != corners[2]) {
    const double s = algebra::dot(algebra::cross(offset, b), normal) / area;
    const double t = algebra::dot(algebra::cross(a, offset), normal) / area;
    if (s >= 0 && t >= 0 && s + t <= 1) return {1 - s - t, s, t};
  }
  Weights best{};
  double shortest = std::numeric_limits<double>::infinity();
  for (int from = 0; from < 3; ++from) {
    const int to = (from + 1) % 3;
    if (corners[from] == corners[to]) continue;
    const Point edge = algebra::difference(corners[to], corners[from]);
    Point rest = algebra::difference(target, corners[from]);
    const double along = std::clamp(algebra::dot(rest, edge) / algebra::dot(edge, edge), 0.0, 1.0);
    algebra::add_scaled(rest, -along, edge);
    if (algebra::length(rest) >= shortest) continue;
    shortest = algebra::length(rest);
    best = {};
    best[from] = 1 - along;
    best[to] = along;
  }
  return best;
}

struct Landing {
  double distance = std::numeric_limits<double>::infinity();
  Point point{};  // relative to the mesh's origin

  bool operator<(const Landing& other) const {
    return std::tie(distance, point) < std::tie(other.distance, other.point);
  }
};

/// A face as a fan of flat triangles; an edge is a triangle with a corner twice.
class FlatFace {
 public:
  FlatFace(const Mesh& mesh, const BoundaryFace& face)
      : mesh_(mesh), cell_(face.cell), reference_(reference_faces(mesh.shape(cell_))[face.face].corners) {
    if (reference_.size() == 2) reference_.push_back(reference_.back());
    for (const Point& corner : reference_) corners_.push_back(position(corner));
  }

  [[nodiscard]] bool may_reach(const Point& target, double reach) const {
    double radius = 0;
    for (const Point& corner : corners_) radius = std::max(radius, distance(corner, corners_.front()));
    return distance(target, corners_.front()) <= reach + 2 * radius;
  }

  [[nodiscard]] Landing landing(const Point& target) const {
    Landing best;
    for (std::size_t last = 2; last < corners_.size(); ++last) {
      const std::array flat = {corners_[0], corners_[last - 1], corners_[last]};
      const std::array reference = {reference_[0], reference_[last - 1], reference_[last]};
      // The face's map departs from the triangle's, unless it is affine. The aim is moved to make up for that.
      Point aim = target;
      for (int round = 0; round < 60; ++round) {
        const Weights weights = nearest_in_triangle(flat, aim);
        const Point point = position(mesh_files::position_at(weights, reference));
        const Point departure = mesh_files::difference(point, mesh_files::position_at(weights, flat));
        const Point previous = std::exchange(aim, mesh_files::difference(target, departure));
        if (round < 59 && distance(aim, previous) > 1e-13 * distance(flat[0], flat[1])) continue;
        best = std::min(best, Landing{distance(point, target), point});
        break;
      }
    }
    return best;
  }

 private:
  static double distance(const Point& a, const Point& b) { return mesh_files::length(mesh_files::difference(a, b)); }
  [[nodiscard]] Point position(const Point& reference) const {
    return mesh_.local_point(cell_, Element::of(mesh_.shape(cell_), mesh_.geometry_order).values(reference));
  }

  const Mesh& mesh_;
  std::int32_t cell_;
  std::vector<Point> reference_, corners_;
};

}  // namespace

std::vector<std::optional<Point>> nearest_on_boundary(const Mesh& mesh, std::span<const Point> points, double reach) {
  std::vector<Landing> own(points.size());
  for (const BoundaryFace& face : mesh.boundary) {
    const FlatFace flat(mesh, face);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Point target = mesh_files::difference(points[i], mesh.origin);
      if (flat.may_reach(target, std::min(reach, own[i].distance))) own[i] = std::min(own[i], flat.landing(target));
    }
  }
  const std::vector<Landing> all = mesh.communicator.gather_all(own);
  for (std::size_t i = 0; i < all.size(); ++i) own[i % own.size()] = std::min(own[i % own.size()], all[i]);
  std::vector<std::optional<Point>> nearest(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (own[i].distance <= reach) mesh_files::add_scaled(nearest[i].emplace(mesh.origin), 1, own[i].point);
  }
  return nearest;
}

}  // namespace infem
