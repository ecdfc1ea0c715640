#include "mesh/segments.hpp"

#include <algorithm>
#include <optional>

#include "mesh/files/point_algebra.hpp"

namespace infem {
namespace {

struct Crossing {
  std::size_t segment;
  double fraction;

  auto operator<=>(const Crossing&) const = default;
};

/// What is left of a segment, as fractions of its length, behind one plane after another.
struct Stretch {
  double begin = 0, end = 1;

  /// `start` and `finish` are the heights of the segment's ends above the plane.
  void keep_below(double start, double finish, double slack) {
    if (start <= slack && finish <= slack) return;
    if (start > slack && finish > slack) {
      end = -1;
    } else if (start > finish) {
      begin = std::max(begin, start / (start - finish));
    } else {
      end = std::min(end, start / (start - finish));
    }
  }
  [[nodiscard]] bool is_empty() const { return end <= begin; }
};

bool is_apart(const Mesh& mesh, std::int32_t cell, const Segment& segment) {
  const auto nodes = mesh.cell_nodes[cell];
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    const auto [low, high] = std::ranges::minmax(nodes, {}, [&](std::int32_t node) { return mesh.nodes[node][axis]; });
    const double slack = 1e-8 * (mesh.nodes[high][axis] - mesh.nodes[low][axis]);
    if (std::max(segment[0][axis], segment[1][axis]) < mesh.nodes[low][axis] - slack) return true;
    if (std::min(segment[0][axis], segment[1][axis]) > mesh.nodes[high][axis] + slack) return true;
  }
  return false;
}

Stretch stretch_in_cell(const Mesh& mesh, std::int32_t cell, const Segment& segment) {
  namespace algebra = mesh_files;
  const Element& element = Element::of(mesh.shape(cell), mesh.geometry_order);
  Stretch stretch;
  for (const ReferenceFace& face : reference_faces(element.shape())) {
    const Point centre = mesh.local_point(cell, element.values(face.centre()));
    const auto inverse = mesh.inverse_jacobian(cell, element.gradients(face.centre()));
    Point normal{};  // scaled so that heights are in units of the cell
    for (int axis = 0; axis < mesh.dimension; ++axis) algebra::add_scaled(normal, face.normal[axis], inverse[axis]);
    const auto height = [&](const Point& point) { return algebra::dot(normal, algebra::difference(point, centre)); };
    stretch.keep_below(height(segment[0]), height(segment[1]), 1e-9);
    if (stretch.is_empty()) break;
  }
  return stretch;
}

}  // namespace

std::vector<std::vector<double>> cell_crossings(const Mesh& mesh, std::span<const Segment> segments) {
  std::vector<Crossing> own;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Segment local = {mesh_files::difference(segments[i][0], mesh.origin),
                           mesh_files::difference(segments[i][1], mesh.origin)};
    for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
      if (is_apart(mesh, cell, local)) continue;
      const Stretch stretch = stretch_in_cell(mesh, cell, local);
      if (!stretch.is_empty()) own.insert(own.end(), {{i, stretch.begin}, {i, stretch.end}});
    }
  }
  std::vector<Crossing> all = mesh.communicator.gather_all(own);
  std::ranges::sort(all);
  constexpr double same = 1e-9;
  std::vector<std::vector<double>> fractions(segments.size(), {0.0});
  for (const auto& [segment, fraction] : all) {
    if (fraction > fractions[segment].back() + same && fraction < 1 - same) fractions[segment].push_back(fraction);
  }
  for (std::vector<double>& of_segment : fractions) of_segment.push_back(1);
  return fractions;
}

}  // namespace infem
