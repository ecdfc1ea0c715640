#include "mesh/files/cell_geometry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>
#include <utility>

#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

struct WeightedPoint {
  Point point;
  double weight;
};

/// The Gauss-Legendre rule on [0, 1], by Newton's method on the Legendre polynomial.
std::vector<WeightedPoint> gauss_line(int count) {
  std::vector<WeightedPoint> rule;
  for (int root = 0; root < count; ++root) {
    double x = std::cos(std::numbers::pi * (root + 0.75) / (count + 0.5)), slope = 0;
    for (int step = 0; step < 8; ++step) {
      double value = 1, previous = 0;
      for (int n = 1; n <= count; ++n) {
        previous = std::exchange(value, ((2 * n - 1) * x * value - (n - 1) * previous) / n);
      }
      slope = count * (x * value - previous) / (x * x - 1);
      x -= value / slope;
    }
    rule.push_back({{(1 + x) / 2, 0, 0}, 1 / ((1 - x * x) * slope * slope)});
  }
  return rule;
}

/// A product rule on [0, 1]^dimension whose first `simplex_axes` axes are collapsed to a simplex.
std::vector<WeightedPoint> gauss_rule(int dimension, int simplex_axes, int count) {
  std::vector<WeightedPoint> rule = {{{}, 1}};
  const std::vector<WeightedPoint> line = gauss_line(count);
  for (int axis = 0; axis < dimension; ++axis) {
    std::vector<WeightedPoint> extended;
    for (const auto& [start, weight] : rule) {
      const double room = axis < simplex_axes ? 1 - start[0] - start[1] : 1;
      for (const WeightedPoint& step : line) {
        extended.push_back({start, weight * step.weight * room});
        extended.back().point[axis] = room * step.point[0];
      }
    }
    rule = std::move(extended);
  }
  return rule;
}

FaceSamples sample_face(Shape shape, int order, const std::vector<int>& corners) {
  const ReferenceCell& cell = reference_cell(shape);
  const Point origin = to_point(cell.corners[corners[0]]);
  const auto towards = [&](int corner) { return difference(to_point(cell.corners[corner]), origin); };
  FaceSamples face{{towards(corners[1]), cell.dimension == 2 ? Point{0, 0, 1} : towards(corners.back())}, {}};
  // The measure of a curved or warped face is no polynomial.
  const int count = order > 1 ? 8 : corners.size() == 4 ? 5 : 1;
  for (const auto& [on_face, weight] : gauss_rule(cell.dimension - 1, corners.size() == 3 ? 2 : 0, count)) {
    Point point = origin;
    for (int axis = 0; axis < 2; ++axis) add_scaled(point, on_face[axis], face.directions[axis]);
    face.quadrature.push_back({lagrange_basis(shape, order, point).gradients, weight});
  }
  return face;
}

/// A bilinear quadrilateral has a linear determinant, so its corners decide. Others get a lattice twice as fine.
std::vector<Point> check_points(Shape shape, int order) {
  if (order == 1) return reference_nodes(shape, shape == Shape::hexahedron || shape == Shape::prism ? 2 : 1);
  std::vector<Point> points = reference_nodes(shape, order);
  const std::vector<Point> nodes = points;
  for (std::size_t first = 0; first < nodes.size(); ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      const Point step = difference(nodes[second], nodes[first]);
      Point middle = nodes[first];
      add_scaled(middle, 0.5, step);
      const auto known = [&](const Point& point) { return length(difference(point, middle)) < 1e-9; };
      if (std::ranges::none_of(points, known)) points.push_back(middle);
    }
  }
  return points;
}

CellSamples sample_cell(Shape shape, int order) {
  const ReferenceCell& cell = reference_cell(shape);
  const bool simplex = shape == Shape::triangle || shape == Shape::tetrahedron;
  const int simplex_axes = simplex ? cell.dimension : shape == Shape::prism ? 2 : 0;
  CellSamples samples;
  samples.affine = simplex && order == 1;
  for (const auto& [point, weight] : gauss_rule(cell.dimension, simplex_axes, (cell.dimension * order + 1) / 2)) {
    if (samples.affine && !samples.quadrature.empty()) {
      samples.quadrature.back().weight += weight;
    } else {
      samples.quadrature.push_back({lagrange_basis(shape, order, point).gradients, weight});
    }
  }
  for (const Point& point : check_points(shape, order)) {
    samples.lattice.push_back({lagrange_basis(shape, order, point).gradients});
  }
  for (const std::vector<int>& corners : cell.faces) samples.faces.push_back(sample_face(shape, order, corners));
  return samples;
}

}  // namespace

CellGeometry::CellGeometry(const MeshData& mesh) : mesh_(mesh) {
  for (const Shape shape : mesh.shapes) {
    CellSamples& samples = samples_[static_cast<int>(shape)];
    if (samples.quadrature.empty()) samples = sample_cell(shape, mesh.order);
  }
}

void CellGeometry::select(int cell) {
  shape_ = mesh_.shapes[cell];
  node_count_ = 0;
  for (const int node : mesh_.nodes_of(cell)) nodes_[node_count_++] = mesh_.nodes[node];
}

Jacobian CellGeometry::jacobian(const Sample& sample) const {
  return jacobian_at(mesh_.dimension, sample.gradients, nodes());
}

double CellGeometry::volume() const {
  double sum = 0;
  for (const Sample& sample : samples().quadrature) sum += sample.weight * determinant(jacobian(sample));
  return sum;
}

double CellGeometry::face_measure(int side) const {
  const FaceSamples& face = samples().faces[side];
  double sum = 0;
  for (const Sample& sample : face.quadrature) {
    const Jacobian there = jacobian(sample);
    sum += sample.weight * length(cross(tangent(there, face.directions[0]), tangent(there, face.directions[1])));
  }
  return sum;
}

MappedPoint map_point(const MeshData& mesh, int cell, const Point& reference) {
  std::vector<Point> nodes;
  for (const int node : mesh.nodes_of(cell)) nodes.push_back(mesh.nodes[node]);
  const LagrangeBasis basis = lagrange_basis(mesh.shapes[cell], mesh.order, reference);
  return {position_at(basis.values, nodes), jacobian_at(mesh.dimension, basis.gradients, nodes)};
}

std::array<Point, 2> bounding_box(std::span<const Point> points) {
  std::array<Point, 2> box = {points[0], points[0]};
  for (const Point& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      box[0][axis] = std::min(box[0][axis], point[axis]);
      box[1][axis] = std::max(box[1][axis], point[axis]);
    }
  }
  return box;
}

std::string place_of(std::span<const int> nodes, std::span<const Point> points, int dimension) {
  Point mean{};
  for (const int node : nodes) add_scaled(mean, 1.0 / static_cast<double>(nodes.size()), points[node]);
  return fmt::format("({:.10g})", fmt::join(std::span(mean).first(dimension), ", "));
}

std::string name_cell(const MeshData& mesh, int cell) {
  return fmt::format("{} {} near {}", reference_cell(mesh.shapes[cell]).name, mesh.cell_numbers[cell],
                     place_of(mesh.vertices_of(cell), mesh.nodes, mesh.dimension));
}

}  // namespace infem::mesh_files
