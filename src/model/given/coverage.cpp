#include "model/given/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/point_location.hpp"

namespace infem {
namespace {

ModelMesh whole_mesh(MeshSource source, const std::vector<KnownField>& known, const std::string& origin) {
  while (source.cell_count() > Coverage::most_cells) {
    const std::optional<MeshSource> coarser = source.coarser(1);
    if (!coarser) break;
    source = *coarser;
  }
  if (source.root() == nullptr && source.cell_count() > 8 * Coverage::most_cells) {
    throw InputError(fmt::format("{}: such data need a box that can be halved to at most {:.0f} cells; list the points",
                                 origin, 8 * Coverage::most_cells));
  }
  return {source.make(Communicator::self()), cpu_device(), source, known};
}

/// A face of a cell, by two coordinates along its first and its last edge.
class FaceChart {
 public:
  FaceChart(const Mesh& mesh, const BoundaryFace& face)
      : mesh_(mesh),
        cell_(face.cell),
        element_(Element::of(mesh.shape(face.cell), mesh.geometry_order)),
        corners_(reference_faces(element_.shape())[face.face].corners),
        edges_{mesh_files::difference(corners_[1], corners_[0]), mesh_files::difference(corners_.back(), corners_[0])},
        nodes_(element_.nodes_on_face(face.face)) {}

  /// Of the ascending `lines` along an axis, the first and the end of those that may cross it.
  [[nodiscard]] std::pair<std::size_t, std::size_t> crossing(std::span<const double> lines, int axis) const {
    const auto place = [&](int node) { return mesh_.origin[axis] + mesh_.nodes[mesh_.cell_nodes[cell_][node]][axis]; };
    const auto [low, high] = std::ranges::minmax(nodes_, {}, place);
    const double slack = (mesh_.geometry_order > 1 ? 0.25 : 1e-8) * (place(high) - place(low));
    return {std::ranges::lower_bound(lines, place(low) - slack) - lines.begin(),
            std::ranges::upper_bound(lines, place(high) + slack) - lines.begin()};
  }

  /// By Newton's method. Empty if the face is upright or lies elsewhere.
  [[nodiscard]] std::optional<Point> point_over(double x, double y) const {
    Point reference = centre_of_corners();
    for (int iteration = 0; iteration < 20; ++iteration) {
      const Point local = mesh_.local_point(cell_, element_.values(reference));
      const auto jacobian = mesh_.jacobian(cell_, element_.gradients(reference));
      std::array<Point, 2> along{};
      for (int axis = 0; axis < 3; ++axis) {
        for (int edge = 0; edge < 2; ++edge) along[edge][axis] = mesh_files::dot(jacobian[axis], edges_[edge]);
      }
      const Point normal = mesh_files::cross(along[0], along[1]);
      if (!(std::abs(normal[2]) > 1e-6 * mesh_files::length(normal))) return std::nullopt;
      const double dx = x - mesh_.origin[0] - local[0], dy = y - mesh_.origin[1] - local[1];
      const double s = (dx * along[1][1] - dy * along[1][0]) / normal[2];
      const double t = (dy * along[0][0] - dx * along[0][1]) / normal[2];
      if (std::hypot(s, t) < 1e-11) {
        if (distance_outside(element_.shape(), reference) > 1e-9) return std::nullopt;
        return Point{x, y, mesh_.origin[2] + local[2]};
      }
      mesh_files::add_scaled(reference, s, edges_[0]);
      mesh_files::add_scaled(reference, t, edges_[1]);
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] Point centre_of_corners() const {
    Point centre{};
    for (const Point& corner : corners_) mesh_files::add_scaled(centre, 1.0 / corners_.size(), corner);
    return centre;
  }

  const Mesh& mesh_;
  std::int32_t cell_;
  const Element& element_;
  const std::vector<Point>& corners_;
  std::array<Point, 2> edges_;
  std::vector<int> nodes_;
};

/// The volume, or the area of a face, for each unit of that on the reference cell.
double measure_ratio(const Mesh& mesh, std::int32_t cell, int face, const ReferencePoint& point) {
  const std::vector<Point>& gradients = point.gradients(mesh.geometry_order);
  const double volume = std::abs(mesh_files::determinant(mesh.jacobian(cell, gradients)));
  if (face == whole_cell) return volume;
  const Point& normal = reference_faces(mesh.shape(cell))[face].normal;
  return volume * mesh_files::length(mesh_files::tangent(mesh.inverse_jacobian(cell, gradients), normal));
}

}  // namespace

Coverage::Coverage(const MeshSource& mesh, const std::vector<KnownField>& known, const std::string& origin)
    : mesh_(whole_mesh(mesh, known, origin)), is_coarser_(mesh_.mesh().cell_count() < mesh.cell_count()) {}

std::vector<std::optional<Point>> Coverage::within(const Selection& cells, std::span<const Point> points) const {
  const std::vector<std::int32_t> selected = select_cells(mesh_, cells);
  std::vector<std::optional<Point>> found(points.size());
  for (const LocatedPoint& point : locate_points(mesh_.mesh(), points).owned) {
    if (std::ranges::binary_search(selected, point.cell)) found[point.number] = points[point.number];
  }
  return found;
}

std::vector<std::optional<Point>> Coverage::seen_from_above(const Selection& faces, std::span<const double> xs,
                                                            std::span<const double> ys) const {
  std::vector<std::optional<Point>> found(xs.size() * ys.size());
  for (const BoundaryFace& face : select_faces(mesh_, faces).all()) {
    const FaceChart chart(mesh_.mesh(), face);
    const auto [first_x, end_x] = chart.crossing(xs, 0);
    const auto [first_y, end_y] = chart.crossing(ys, 1);
    for (std::size_t i = first_x; i < end_x; ++i) {
      for (std::size_t j = first_y; j < end_y; ++j) {
        std::optional<Point>& highest = found[i * ys.size() + j];
        const std::optional<Point> point = chart.point_over(xs[i], ys[j]);
        if (point && (!highest || (*point)[2] > (*highest)[2])) highest = point;
      }
    }
  }
  return found;
}

std::optional<Coverage::Rule> Coverage::quadrature(const Selection& part, bool of_faces, int degree,
                                                   const std::optional<FieldValue>& value,
                                                   std::size_t most_points) const {
  const Mesh& mesh = mesh_.mesh();
  std::optional<CellFunction> function;
  if (value) function = mesh_.function(*value);
  Rule all;
  const auto add = [&](const Domain& domain, double share) {
    for (const auto& set : domain) {
      const Quadrature rule = make_quadrature(set->shape, degree, set->face);
      if (all.points.size() + set->cells.size() * rule.points.size() > most_points) return false;
      const std::vector<ReferencePoint> points = ReferencePoint::list(set->shape, rule.points);
      for (const std::int32_t cell : set->cells) {
        for (std::size_t i = 0; i < points.size(); ++i) {
          all.points.push_back(points[i].in(mesh, cell));
          all.weights.push_back(share * rule.weights[i] * measure_ratio(mesh, cell, set->face, points[i]));
          if (function) std::ranges::copy(function->finite(cell, points[i]), std::back_inserter(all.values));
        }
      }
    }
    return true;
  };
  const Faces faces = of_faces ? select_faces(mesh_, part) : Faces();
  const bool fits = of_faces ? add(face_domain(mesh, faces.outer), 1) && add(face_domain(mesh, faces.inner), 0.5)
                             : add(cell_domain(mesh, select_cells(mesh_, part)), 1);
  return fits ? std::optional(std::move(all)) : std::nullopt;
}

}  // namespace infem
