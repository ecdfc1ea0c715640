#include "mesh/point_location.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

namespace infem {
namespace {

struct Bounds {
  Point lower, upper;
};

/// A k-d tree, stored as a permutation: the middle of each range splits it.
class PointTree {
 public:
  PointTree(const std::vector<Point>& points, int dimension)
      : points_(points), dimension_(dimension), order_(points.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    build(order_, 0);
  }

  template <class Visitor>
  void visit_within(const Bounds& bounds, const Visitor& visitor) const {
    visit(order_, 0, bounds, visitor);
  }

 private:
  void build(std::span<std::int32_t> range, int axis) {
    if (range.size() < 2) return;
    const std::size_t middle = range.size() / 2;
    std::ranges::nth_element(range, range.begin() + static_cast<std::ptrdiff_t>(middle), {},
                             [&](std::int32_t i) { return points_[i][axis]; });
    build(range.first(middle), (axis + 1) % dimension_);
    build(range.subspan(middle + 1), (axis + 1) % dimension_);
  }

  template <class Visitor>
  void visit(std::span<const std::int32_t> range, int axis, const Bounds& bounds, const Visitor& visitor) const {
    if (range.empty()) return;
    const std::size_t middle = range.size() / 2;
    const Point& point = points_[range[middle]];
    const auto within = [&](int i) { return bounds.lower[i] <= point[i] && point[i] <= bounds.upper[i]; };
    if (within(0) && within(1) && (dimension_ == 2 || within(2))) visitor(range[middle]);
    const int next = axis + 1 == dimension_ ? 0 : axis + 1;
    if (bounds.lower[axis] <= point[axis]) visit(range.first(middle), next, bounds, visitor);
    if (bounds.upper[axis] >= point[axis]) visit(range.subspan(middle + 1), next, bounds, visitor);
  }

  const std::vector<Point>& points_;
  int dimension_;
  std::vector<std::int32_t> order_;
};

/// What rounding does to a coordinate of the user's.
Point coordinate_rounding(const Mesh& mesh) {
  Point rounding{};
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    rounding[axis] =
        4 * std::numeric_limits<double>::epsilon() * std::max(std::abs(mesh.lower[axis]), std::abs(mesh.upper[axis]));
  }
  return rounding;
}

Bounds cell_bounds(const Mesh& mesh, std::int32_t cell, const Point& rounding) {
  const auto nodes = mesh.cell_nodes[cell];
  Bounds bounds{mesh.nodes[nodes[0]], mesh.nodes[nodes[0]]};
  const double bulge = mesh.geometry_order > 1 ? 0.3 : 1e-7;  // a curved cell can reach beyond its nodes
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    for (const std::int32_t node : nodes) {
      bounds.lower[axis] = std::min(bounds.lower[axis], mesh.nodes[node][axis]);
      bounds.upper[axis] = std::max(bounds.upper[axis], mesh.nodes[node][axis]);
    }
    const double margin = bulge * (bounds.upper[axis] - bounds.lower[axis]) + rounding[axis];
    bounds.lower[axis] -= margin;
    bounds.upper[axis] += margin;
  }
  return bounds;
}

/// For each cell, whether its bounds hold a point. Only the children of such cells are looked at.
std::vector<std::uint8_t> cells_near(const Mesh& mesh, const PointTree& tree, const Point& rounding) {
  const auto parents = mesh.coarser ? cells_near(*mesh.coarser, tree, rounding) : std::vector<std::uint8_t>();
  std::vector<std::uint8_t> is_near(mesh.cell_count(), 0);
#pragma omp parallel for schedule(dynamic, 1024) if (mesh.cell_count() > 4096)
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    if (mesh.coarser && parents[mesh.parents[cell]] == 0) continue;
    tree.visit_within(cell_bounds(mesh, cell, rounding), [&](std::int32_t /*number*/) { is_near[cell] = 1; });
  }
  return is_near;
}

/// Inverts the cell's map by Newton's method, with steps of at most half a cell.
std::optional<Point> find_in_cell(const Mesh& mesh, std::int32_t cell, const Point& target, const Point& rounding) {
  const Element& element = Element::of(mesh.shape(cell), mesh.geometry_order);
  Point reference = reference_centre(element.shape());
  for (int iteration = 0; iteration < 40; ++iteration) {
    const Point at = mesh.local_point(cell, element.values(reference));
    const auto inverse = mesh.inverse_jacobian(cell, element.gradients(reference));
    Point step{};
    double length = 0;
    double noise = 0;
    for (int i = 0; i < mesh.dimension; ++i) {
      for (int j = 0; j < mesh.dimension; ++j) {
        step[i] += inverse[i][j] * (target[j] - at[j]);
        noise += std::abs(inverse[i][j]) * rounding[j];
      }
      length += std::abs(step[i]);
    }
    if (!std::isfinite(length)) return std::nullopt;
    for (int i = 0; i < mesh.dimension; ++i) reference[i] += step[i] * std::min(1.0, 0.5 * mesh.dimension / length);
    const double outside = distance_outside(element.shape(), reference);
    if (length <= 1e-10 + noise) return outside <= 1e-8 + noise ? std::optional(reference) : std::nullopt;
    if (outside > 2) return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

PointLocations locate_points(const Mesh& mesh, std::span<const Point> points) {
  std::vector<Point> targets(points.begin(), points.end());
  for (Point& target : targets) {
    for (int axis = 0; axis < mesh.dimension; ++axis) target[axis] -= mesh.origin[axis];
  }
  constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();
  std::vector<std::int64_t> lowest_ids(points.size(), nowhere);
  std::vector<LocatedPoint> found(points.size(), {-1, -1, {}});
  const PointTree tree(targets, mesh.dimension);
  const Point rounding = coordinate_rounding(mesh);
  const auto is_near = points.empty() ? std::vector<std::uint8_t>() : cells_near(mesh, tree, rounding);
  for (std::int32_t cell = 0; cell < std::ssize(is_near); ++cell) {
    if (is_near[cell] == 0) continue;
    const auto id = static_cast<std::int64_t>(mesh.cell_ids[cell]);
    tree.visit_within(cell_bounds(mesh, cell, rounding), [&](std::int32_t number) {
      if (id > lowest_ids[number]) return;
      if (const auto reference = find_in_cell(mesh, cell, targets[number], rounding)) {
        lowest_ids[number] = id;
        found[number] = {number, cell, *reference};
      }
    });
  }
  std::vector<std::int64_t> winners = lowest_ids;
  mesh.communicator.min_in_place(winners);
  PointLocations locations;
  for (std::size_t number = 0; number < points.size(); ++number) {
    if (winners[number] == nowhere) {
      locations.outside.push_back(static_cast<std::int32_t>(number));
    } else if (winners[number] == lowest_ids[number]) {
      locations.owned.push_back(found[number]);
    }
  }
  return locations;
}

}  // namespace infem
