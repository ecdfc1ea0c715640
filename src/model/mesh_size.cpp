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

MeshSource sample_of(const MeshSource& source) {
  if (const auto& box = source.box()) return middle_of(*box);
  return {std::make_shared<RootMesh>(middle_of(*source.root())), 0};
}

}  // namespace infem
