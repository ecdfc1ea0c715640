#include "model/mesh_size.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mesh/root_mesh.hpp"

namespace infem {
namespace {

/// The pairs of nodes in a cell, less those that it shares with its neighbours.
double couplings(Shape shape, int order) {
  const auto pairs = [&](Shape part) { return std::pow(Element::of(part, order).size(), 2); };
  const double on_edge = std::pow(order + 1, 2);
  if (is_tensor_product(shape)) return std::pow(on_edge - 1, dimension_of(shape));
  if (shape == Shape::tetrahedron) return pairs(shape) - 2 * pairs(Shape::triangle) + (7 * on_edge - 1) / 6;
  return (pairs(Shape::triangle) - 1.5 * on_edge + 0.5) * (shape == Shape::prism ? on_edge - 1 : 1);
}

void count_bytes(const MeshSource& source, MeshSize& size) {
  constexpr double index = sizeof(std::int32_t), point = sizeof(Point), id_and_parent = 13, global_vertex = 16;
  const double vertices = size.nodes[1] / size.cells;
  size.bytes_per_cell = id_and_parent + index * size.cell_nodes[1] + point * vertices;
  const RootMesh* root = source.root();
  if (root == nullptr) return;
  const double curved_nodes = root->geometry_order > 1 ? size.cell_nodes[root->geometry_order] : 0;
  size.bytes_per_cell += global_vertex * vertices + (index + point) * curved_nodes;
  size.root_bytes =
      static_cast<double>(root->cells.size()) * (sizeof(RootMesh::Cell) + index + point * (vertices + curved_nodes));
}

MeshSize size_of(const MeshSource& source) {
  MeshSize size{.dimension = source.dimension, .cells = source.cell_count()};
  const auto& shapes = source.cells_by_shape();
  size.is_tensor_product = shapes.size() == 1 && is_tensor_product(shapes.begin()->first);
  size.is_box = source.box() && size.is_tensor_product;
  for (int order = 1; order < std::ssize(size.nodes); ++order) size.nodes[order] = source.node_count(order);
  size.nodes[0] = size.cells;
  size.cell_nodes[0] = 1;
  for (const auto& [shape, count] : shapes) {
    for (int order = 1; order < std::ssize(size.nodes); ++order) {
      size.cell_nodes[order] += count / size.cells * Element::of(shape, order).size();
      size.cell_couplings[order] += count / size.cells * couplings(shape, order);
    }
  }
  count_bytes(source, size);
  for (int axis = 0; axis < source.dimension; ++axis) {
    size.length = std::max(size.length, (source.upper[axis] - source.lower[axis]) / source.cell_size()[axis]);
  }
  if (const auto& box = source.box()) {
    size.cells_in_rows = 1 - static_cast<double>(box->cells[0] % batch_size) / static_cast<double>(box->cells[0]);
  }
  return size;
}

/// The parts of a mesh or of a cell. In 2D the cells count as triangles and quadrilaterals.
struct Entities {
  double vertices = 0, edges = 0, triangles = 0, quadrilaterals = 0, tetrahedra = 0, hexahedra = 0, prisms = 0;
};

Entities entities_of(Shape shape) {
  constexpr std::array<Entities, 5> shapes = {
      {{3, 3, 1}, {4, 4, 0, 1}, {4, 6, 4, 0, 1}, {8, 12, 0, 6, 0, 1}, {6, 9, 2, 3, 0, 0, 1}}};
  return shapes.at(static_cast<std::size_t>(shape));
}

/// With a shared part once for each of its cells.
Entities entities_in_cells(const MeshSource& source) {
  Entities sum;
  for (const auto& [shape, cells] : source.cells_by_shape()) {
    for (const auto kind : {&Entities::vertices, &Entities::edges, &Entities::triangles, &Entities::quadrilaterals,
                            &Entities::tetrahedra, &Entities::hexahedra, &Entities::prisms}) {
      sum.*kind += cells * entities_of(shape).*kind;
    }
  }
  return sum;
}

/// From the nodes of the first three orders, which leave open only how many of the faces in 3D are triangles.
Entities entities_of(const MeshSource& source) {
  Entities all = entities_in_cells(source);
  all.vertices = source.node_count(1);
  const double at_order_2 = source.node_count(2) - all.vertices - all.hexahedra;
  const double at_order_3 = source.node_count(3) - all.vertices - 8 * all.hexahedra - 2 * all.prisms;
  const double halves_of_faces = at_order_3 - 2 * at_order_2;
  const double share = 2 * all.quadrilaterals / (all.triangles + 2 * all.quadrilaterals);
  all.quadrilaterals = std::round(share * halves_of_faces / 2);
  all.triangles = halves_of_faces - 2 * all.quadrilaterals;
  all.edges = at_order_2 - all.quadrilaterals;
  return all;
}

/// For L2 the cells must not share their `parts`.
double unknowns_in(const Entities& parts, const FieldDescription& field, int dimension) {
  const double k = field.order, inner = k - 1;
  if (!is_vector_family(field.family)) {
    const double in_triangle = inner * (k - 2) / 2;
    return field.components * (parts.vertices + parts.edges * inner + parts.triangles * in_triangle +
                               parts.quadrilaterals * inner * inner + parts.tetrahedra * in_triangle * (k - 3) / 3 +
                               parts.prisms * in_triangle * inner + parts.hexahedra * inner * inner * inner);
  }
  if (field.family == Family::hcurl || dimension == 2) {
    return k * (parts.edges + inner * (parts.triangles + 2 * parts.quadrilaterals + parts.tetrahedra * (k - 2) / 2 +
                                       parts.prisms * (3 * k - 4) / 2 + 3 * parts.hexahedra * inner));
  }
  return k * (parts.triangles * (k + 1) / 2 + parts.quadrilaterals * k +
              inner * (parts.tetrahedra * (k + 1) / 2 + parts.prisms * (3 * k + 1) / 2 + 3 * parts.hexahedra * k));
}

Box middle_of(const Box& box) {
  constexpr std::int64_t finest = 1 << 24;  // smaller cells could vanish in the rounding of their corners
  Box sample = box;
  for (int axis = 0; axis < box.dimension; ++axis) {
    const std::int64_t cells = std::min(box.cells[axis], finest);
    const double spacing = (box.upper[axis] - box.lower[axis]) / static_cast<double>(cells);
    sample.cells[axis] = std::min<std::int64_t>(cells, 2);
    const std::int64_t first = (cells - sample.cells[axis]) / 2;
    sample.lower[axis] += spacing * static_cast<double>(first);
    sample.upper[axis] = sample.lower[axis] + spacing * static_cast<double>(sample.cells[axis]);
  }
  return sample;
}

RootMesh middle_of(const RootMesh& root) {
  RootMesh sample;
  sample.dimension = root.dimension;
  sample.cells = {root.cells[root.cells.size() / 2]};
  RootMesh::Cell& cell = sample.cells.front();
  for (int corner = 0; corner < Element::of(cell.shape, 1).size(); ++corner) {
    sample.vertices.push_back(root.vertices[std::exchange(cell.corners[corner], corner)]);
  }
  return sample;
}

}  // namespace

std::vector<MeshSize> mesh_sizes(const MeshSource& source, int ranks) {
  std::vector<MeshSize> levels;
  for (std::optional<MeshSource> level = source; level; level = level->coarser(ranks))
    levels.push_back(size_of(*level));
  return levels;
}

double unknown_count(const MeshSource& source, const FieldDescription& field) {
  if (field.family == Family::h1) return field.components * source.node_count(field.order);
  return unknowns_in(field.family == Family::l2 ? entities_in_cells(source) : entities_of(source), field,
                     source.dimension);
}

double cell_unknown_count(const MeshSource& source, const FieldDescription& field) {
  return unknowns_in(entities_in_cells(source), field, source.dimension) / source.cell_count();
}

MeshSource sample_of(const MeshSource& source) {
  if (const auto& box = source.box()) return middle_of(*box);
  return {std::make_shared<RootMesh>(middle_of(*source.root())), 0};
}

}  // namespace infem
