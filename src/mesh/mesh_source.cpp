#include "mesh/mesh_source.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/root_mesh.hpp"

namespace infem {
namespace {

/// In the order of the geometry's element.
std::vector<Point> nodes_of(const RootMesh& root, std::size_t cell) {
  if (root.geometry_order > 1) return root.curved_cells[cell];
  const std::vector<int>& corners = Element::of(root.cells[cell].shape, 1).mfem_numbers();
  std::vector<Point> nodes(corners.size());
  std::ranges::transform(corners, nodes.begin(),
                         [&](int corner) { return root.vertices[root.cells[cell].corners[corner]]; });
  return nodes;
}

/// The volume of each cell and all before it, by the midpoint rule.
std::vector<double> cumulative_volumes(const RootMesh& root) {
  std::map<Shape, std::pair<std::vector<Point>, double>> midpoints;
  std::vector<double> volumes;
  double sum = 0;
  for (std::size_t cell = 0; cell < root.cells.size(); ++cell) {
    const Shape shape = root.cells[cell].shape;
    auto& [gradients, weight] = midpoints[shape];
    if (gradients.empty()) {
      gradients = Element::of(shape, root.geometry_order).gradients(reference_centre(shape));
      weight = make_quadrature(shape, 0).weights.front();
    }
    sum += weight * mesh_files::determinant(mesh_files::jacobian_at(root.dimension, gradients, nodes_of(root, cell)));
    volumes.push_back(sum);
  }
  return volumes;
}

}  // namespace

MeshSource::MeshSource(const Box& box) : dimension(box.dimension), lower(box.lower), upper(box.upper), box_(box) {
  double count = 1;
  for (int axis = 0; axis < dimension; ++axis) {
    count *= static_cast<double>(box.cells[axis]) * (box.simplices ? axis + 1 : 1);
    cell_size_[axis] = (upper[axis] - lower[axis]) / static_cast<double>(box.cells[axis]);
  }
  const Shape simplex = dimension == 2 ? Shape::triangle : Shape::tetrahedron;
  const Shape brick = dimension == 2 ? Shape::quadrilateral : Shape::hexahedron;
  cells_by_shape_[box.simplices ? simplex : brick] = count;
}

MeshSource::MeshSource(std::shared_ptr<const RootMesh> root, int refinements)
    : dimension(root->dimension),
      lower(root->vertices.front()),
      upper(lower),
      root_(std::move(root)),
      refinements_(refinements) {
  const double share = std::exp2(-refinements) / static_cast<double>(root_->cells.size());
  for (std::size_t cell = 0; cell < root_->cells.size(); ++cell) {
    cells_by_shape_[root_->cells[cell].shape] += std::exp2(dimension * refinements);
    const auto [low, high] = mesh_files::bounding_box(nodes_of(*root_, cell));
    for (int axis = 0; axis < dimension; ++axis) {
      lower[axis] = std::min(lower[axis], low[axis]);
      upper[axis] = std::max(upper[axis], high[axis]);
      cell_size_[axis] += share * (high[axis] - low[axis]);
    }
  }
  count_entities();
}

void MeshSource::count_entities() {
  EntityTable edges(root_->vertices.size());
  const std::vector<std::uint8_t> outer = dimension == 3 ? outer_faces(*root_) : std::vector<std::uint8_t>();
  for (std::size_t index = 0; const auto& [shape, corners] : root_->cells) {
    const mesh_files::ReferenceCell& cell = mesh_files::reference_cell(shape);
    for (const auto [a, b] : cell.edges) {
      edges.find_or_add({{std::min(corners[a], corners[b]), std::max(corners[a], corners[b]), -1}, 0}, 0);
    }
    if (dimension == 2) {
      ++(shape == Shape::triangle ? triangles_ : quadrilaterals_);
      continue;
    }
    for (std::size_t face = 0; face < cell.faces.size(); ++face) {
      (cell.faces[face].size() == 3 ? triangles_ : quadrilaterals_) += (outer[index] >> face & 1U) != 0 ? 1 : 0.5;
    }
    ++index;
  }
  edges_ = static_cast<double>(edges.entries().size());
}

std::optional<MeshSource> MeshSource::coarser(int ranks) const {
  if (box_) {
    const std::optional<Box> half = halved(*box_, ranks);
    return half ? std::optional<MeshSource>(*half) : std::nullopt;
  }
  if (refinements_ == 0) return std::nullopt;
  MeshSource level = *this;
  --level.refinements_;
  for (auto& [shape, cells] : level.cells_by_shape_) cells = std::ldexp(cells, -dimension);
  for (double& size : level.cell_size_) size *= 2;
  return level;
}

double MeshSource::cell_count() const {
  double count = 0;
  for (const auto& [shape, cells] : cells_by_shape_) count += cells;
  return count;
}

double MeshSource::node_count(int order) const {
  if (box_) {
    double count = 1;
    for (int axis = 0; axis < dimension; ++axis) count *= static_cast<double>(box_->cells[axis]) * order + 1;
    return count;
  }
  // A refinement has as many nodes as its root has at twice the order.
  const double in_edge = order * std::exp2(refinements_) - 1;
  const double in_triangle = in_edge * (in_edge - 1) / 2;
  double count = static_cast<double>(root_->vertices.size()) + edges_ * in_edge + triangles_ * in_triangle +
                 quadrilaterals_ * in_edge * in_edge;
  for (const auto& [shape, cells] : cells_by_shape_) {
    const double roots = cells / std::exp2(dimension * refinements_);
    if (shape == Shape::tetrahedron) count += roots * in_triangle * (in_edge - 2) / 3;
    if (shape == Shape::prism) count += roots * in_triangle * in_edge;
    if (shape == Shape::hexahedron) count += roots * in_edge * in_edge * in_edge;
  }
  return count;
}

std::vector<Point> MeshSource::random_points(std::size_t count, std::uint64_t key) const {
  std::vector<Point> points(count, Point{});
  std::uint64_t counter = 0;
  if (box_) {
    for (Point& point : points) {
      for (int axis = 0; axis < dimension; ++axis)
        point[axis] = std::lerp(lower[axis], upper[axis], random_uniform(key, counter++));
    }
    return points;
  }
  const std::vector<double> volumes = cumulative_volumes(*root_);
  for (Point& point : points) {
    const auto cell =
        std::ranges::lower_bound(volumes, volumes.back() * random_uniform(key, counter++)) - volumes.begin();
    const Element& element = Element::of(root_->cells[cell].shape, root_->geometry_order);
    Point reference{};
    do {
      for (int axis = 0; axis < dimension; ++axis) reference[axis] = random_uniform(key, counter++);
    } while (distance_outside(element.shape(), reference) > 0);
    point = mesh_files::position_at(element.values(reference), nodes_of(*root_, cell));
  }
  return points;
}

std::shared_ptr<const Mesh> MeshSource::make(const Communicator& communicator) const {
  return box_ ? make_mesh(*box_, communicator) : make_mesh(*root_, refinements_, communicator);
}

}  // namespace infem
