#include "mesh/element.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <mfem.hpp>
#include <mutex>
#include <numeric>
#include <utility>

#include "mesh/mfem_build.hpp"

namespace infem {
namespace {

mfem::Geometry::Type mfem_geometry(Shape shape) {
  constexpr std::array types = {mfem::Geometry::TRIANGLE, mfem::Geometry::SQUARE, mfem::Geometry::TETRAHEDRON,
                                mfem::Geometry::CUBE, mfem::Geometry::PRISM};
  return types.at(static_cast<std::size_t>(shape));
}

Point to_point(const mfem::IntegrationPoint& point, int dimension) {
  return {point.x, dimension > 1 ? point.y : 0, dimension > 2 ? point.z : 0};
}

mfem::IntegrationPoint to_mfem(const Point& point) {
  mfem::IntegrationPoint result{};
  result.Set3(point.data());
  return result;
}

Point difference(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
double dot(const Point& a, const Point& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// Normal to the face, and as long as the parallelogram of the edges at its first corner is large.
Point spanned_normal(const std::vector<Point>& corners) {
  const Point a = difference(corners[1], corners[0]);
  const Point b = corners.size() == 2 ? Point{0, 0, 1} : difference(corners.back(), corners[0]);
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

std::vector<ReferenceFace> find_faces(Shape shape) {
  const int dimension = dimension_of(shape);
  mfem::Mesh owner;
  mfem::Element* cell = owner.NewElement(mfem_geometry(shape));
  owner.AddElement(cell);
  const mfem::IntegrationRule& vertices = *mfem::Geometries.GetVertices(mfem_geometry(shape));
  std::vector<ReferenceFace> faces(dimension == 2 ? cell->GetNEdges() : cell->GetNFaces());
  for (int i = 0; std::cmp_less(i, faces.size()); ++i) {
    const int* corners = dimension == 2 ? cell->GetEdgeVertices(i) : cell->GetFaceVertices(i);
    for (int corner = 0; corner < (dimension == 2 ? 2 : cell->GetNFaceVertices(i)); ++corner) {
      faces[i].corners.push_back(to_point(vertices[corners[corner]], dimension));
    }
    const Point normal = spanned_normal(faces[i].corners);  // MFEM orders the corners so that it points outward
    for (int axis = 0; axis < 3; ++axis) faces[i].normal[axis] = normal[axis] / std::sqrt(dot(normal, normal));
  }
  return faces;
}

const mfem::FiniteElement& mfem_element(Shape shape, int order) {
  static std::map<int, mfem::H1_FECollection> collections;
  return *collections.try_emplace(order, order, 3).first->second.FiniteElementForGeometry(mfem_geometry(shape));
}

/// MFEM's elements keep their scratch space in themselves, and all threads share them.
std::unique_lock<std::mutex> take_element_turn() {
  static std::mutex turn;
  return std::unique_lock(turn);
}

Quadrature tensor_quadrature(Shape shape, int degree, int face) {
  Quadrature rule{{Point{}}, {1.0}, {}, {}};
  for (int axis = 0; axis < dimension_of(shape); ++axis) {
    if (face != whole_cell && reference_faces(shape)[face].axis() == axis) {
      rule.line_points[axis] = {reference_faces(shape)[face].corners[0][axis]};
      rule.line_weights[axis] = {1};
    } else {
      for (const mfem::IntegrationPoint& point : mfem::IntRules.Get(mfem::Geometry::SEGMENT, degree)) {
        rule.line_points[axis].push_back(point.x);
        rule.line_weights[axis].push_back(point.weight);
      }
    }
    const auto points = std::exchange(rule.points, {});
    const auto weights = std::exchange(rule.weights, {});
    for (std::size_t i = 0; i < rule.line_points[axis].size(); ++i) {
      for (std::size_t j = 0; j < points.size(); ++j) {
        rule.points.push_back(points[j]);
        rule.points.back()[axis] = rule.line_points[axis][i];
        rule.weights.push_back(weights[j] * rule.line_weights[axis][i]);
      }
    }
  }
  return rule;
}

/// Some of MFEM's rules on simplices have a negative weight, which has no square root and can spoil definiteness.
const mfem::IntegrationRule& positive_rule(mfem::Geometry::Type geometry, int degree) {
  const mfem::IntegrationRule& rule = mfem::IntRules.Get(geometry, degree);
  constexpr int reach = 3;
  for (int higher = degree; higher <= degree + reach; ++higher) {
    const mfem::IntegrationRule& other = mfem::IntRules.Get(geometry, higher);
    if (std::all_of(other.begin(), other.end(), [](const auto& point) { return point.weight > 0; })) return other;
  }
  return rule;
}

}  // namespace

std::string mfem_build_description() {
  std::string options = mfem::GetConfigStr();
  std::ranges::replace(options, '\n', ' ');
  return fmt::format("{}: {}", mfem::GetVersionStr(), options.substr(0, options.find_last_not_of(' ') + 1));
}

Point ReferenceFace::centre() const {
  Point sum{};
  for (const Point& corner : corners) {
    for (int axis = 0; axis < 3; ++axis) sum[axis] += corner[axis] / static_cast<double>(corners.size());
  }
  return sum;
}

const std::vector<ReferenceFace>& reference_faces(Shape shape) {
  static std::map<Shape, std::vector<ReferenceFace>> known;
  auto& faces = known[shape];
  if (faces.empty()) faces = find_faces(shape);
  return faces;
}

Point reference_centre(Shape shape) {
  return to_point(mfem::Geometries.GetCenter(mfem_geometry(shape)), dimension_of(shape));
}

double distance_outside(Shape shape, const Point& point) {
  double distance = -1;
  for (const ReferenceFace& face : reference_faces(shape)) {
    distance = std::max(distance, dot(face.normal, difference(point, face.corners[0])));
  }
  return distance;
}

LineTables tabulate_line(std::span<const double> nodes, std::span<const double> points) {
  LineTables tables;
  for (const double x : points) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      double value = 1;
      double slope = 0;
      for (std::size_t j = 0; j < nodes.size(); ++j) {
        if (j == i) continue;
        slope = (slope * (x - nodes[j]) + value) / (nodes[i] - nodes[j]);
        value *= (x - nodes[j]) / (nodes[i] - nodes[j]);
      }
      tables.values.push_back(value);
      tables.slopes.push_back(slope);
    }
  }
  return tables;
}

const Element& Element::of(Shape shape, int order) {
  static std::map<std::pair<Shape, int>, Element> known;
  const auto found = known.find({shape, order});
  return found != known.end() ? found->second
                              : known.emplace(std::pair(shape, order), Element(shape, order)).first->second;
}

Element::Element(Shape shape, int order) : shape_(shape), order_(order) {
  if (order == 0) {
    nodes_ = {reference_centre(shape)};
    line_nodes_ = {0.5};
    mfem_numbers_ = {0};
    return;
  }
  const mfem::FiniteElement& element = mfem_element(shape, order);
  mfem_numbers_.resize(element.GetDof());
  std::iota(mfem_numbers_.begin(), mfem_numbers_.end(), 0);
  if (const auto* tensor = dynamic_cast<const mfem::TensorBasisElement*>(&element)) {
    mfem_numbers_.assign(tensor->GetDofMap().begin(), tensor->GetDofMap().end());
  }
  for (const int number : mfem_numbers_) nodes_.push_back(to_point(element.GetNodes()[number], dimension_of(shape)));
  const double* line = mfem::poly1d.ClosedPoints(order);
  line_nodes_.assign(line, line + order + 1);
}

std::vector<int> Element::nodes_on_face(int face) const {
  const ReferenceFace& plane = reference_faces(shape_)[face];
  std::vector<int> found;
  for (int node = 0; node < size(); ++node) {
    if (std::abs(dot(plane.normal, difference(nodes_[node], plane.corners[0]))) < 1e-10) found.push_back(node);
  }
  return found;
}

std::vector<int> Element::linear_cells() const {
  mfem::GeometryRefiner refiner(mfem::Quadrature1D::ClosedUniform);
  const mfem::RefinedGeometry& lattice = *refiner.Refine(mfem_geometry(shape_), order_);
  std::vector<int> corners;
  for (const int corner : lattice.RefGeoms) {
    const auto distance = [&](const Point& node) {
      const Point offset = difference(node, to_point(lattice.RefPts[corner], dimension_of(shape_)));
      return dot(offset, offset);
    };
    corners.push_back(static_cast<int>(std::ranges::min_element(nodes_, {}, distance) - nodes_.begin()));
  }
  return corners;
}

std::vector<double> Element::values(const Point& at) const {
  if (order_ == 0) return {1};
  const auto turn = take_element_turn();
  mfem::Vector shapes(size());
  mfem_element(shape_, order_).CalcShape(to_mfem(at), shapes);
  std::vector<double> result(size());
  for (int node = 0; node < size(); ++node) result[node] = shapes[mfem_numbers_[node]];
  return result;
}

std::vector<Point> Element::gradients(const Point& at) const {
  if (order_ == 0) return {Point{}};
  const auto turn = take_element_turn();
  mfem::DenseMatrix slopes(size(), dimension_of(shape_));
  mfem_element(shape_, order_).CalcDShape(to_mfem(at), slopes);
  std::vector<Point> result(size(), Point{});
  for (int node = 0; node < size(); ++node) {
    for (int axis = 0; axis < slopes.Width(); ++axis) result[node][axis] = slopes(mfem_numbers_[node], axis);
  }
  return result;
}

Quadrature make_quadrature(Shape shape, int degree, int face) {
  if (is_tensor_product(shape)) return tensor_quadrature(shape, degree, face);
  Quadrature rule;
  if (face == whole_cell) {
    for (const mfem::IntegrationPoint& point : positive_rule(mfem_geometry(shape), degree)) {
      rule.points.push_back(to_point(point, dimension_of(shape)));
      rule.weights.push_back(point.weight);
    }
    return rule;
  }
  const std::vector<Point>& corners = reference_faces(shape)[face].corners;
  constexpr std::array by_corners = {mfem::Geometry::SEGMENT, mfem::Geometry::TRIANGLE, mfem::Geometry::SQUARE};
  const Point normal = spanned_normal(corners);
  for (const mfem::IntegrationPoint& point : positive_rule(by_corners.at(corners.size() - 2), degree)) {
    const Point on_face = to_point(point, dimension_of(shape) - 1);
    Point& in_cell = rule.points.emplace_back(corners[0]);
    for (int axis = 0; axis < 3; ++axis) {
      in_cell[axis] +=
          on_face[0] * (corners[1][axis] - corners[0][axis]) + on_face[1] * (corners.back()[axis] - corners[0][axis]);
    }
    rule.weights.push_back(point.weight * std::sqrt(dot(normal, normal)));
  }
  return rule;
}

}  // namespace infem
