#include "mesh/mesh.hpp"

#include <algorithm>

namespace infem {

std::optional<Box> halved(Box box, int ranks) {
  double count = 1;
  for (int axis = 0; axis < box.dimension; ++axis) {
    if (box.simplices || box.cells[axis] % 2 != 0) return std::nullopt;
    box.cells[axis] /= 2;
    count *= static_cast<double>(box.cells[axis]);
  }
  return count < std::max(27, 16 * ranks) ? std::nullopt : std::optional(box);
}

Shape Mesh::shape(std::int32_t cell) const {
  return std::ranges::find_if(blocks, [&](const CellBlock& block) { return cell < block.first + block.count; })->shape;
}

bool Mesh::is_tensor_product() const { return blocks.size() == 1 && infem::is_tensor_product(blocks.front().shape); }

bool Mesh::is_affine() const {
  const Shape simplex = dimension == 2 ? Shape::triangle : Shape::tetrahedron;
  return spacing || (geometry_order == 1 && blocks.size() == 1 && blocks.front().shape == simplex);
}

std::array<std::int64_t, 3> Mesh::box_position(std::int32_t cell) const {
  const auto id = static_cast<std::int64_t>(cell_ids[cell]);
  return {id % box_cells[0], id / box_cells[0] % box_cells[1], id / box_cells[0] / box_cells[1]};
}

std::vector<std::vector<double>> Mesh::shape_values(Shape shape, std::span<const Point> points) const {
  std::vector<std::vector<double>> values;
  values.reserve(points.size());
  for (const Point& point : points) values.push_back(Element::of(shape, geometry_order).values(point));
  return values;
}

Point Mesh::local_point(std::int32_t cell, std::span<const double> shape_values) const {
  Point sum{};
  std::size_t i = 0;
  for (const std::int32_t node : cell_nodes[cell]) {
    for (int axis = 0; axis < 3; ++axis) sum[axis] += shape_values[i] * nodes[node][axis];
    ++i;
  }
  return sum;
}

Point Mesh::point(std::int32_t cell, std::span<const double> shape_values) const {
  Point result = local_point(cell, shape_values);
  // Rounding must not carry a node of a box across its side, where sqrt(1 - x) has no value.
  for (int axis = 0; axis < dimension; ++axis) {
    result[axis] += origin[axis];
    if (spacing) result[axis] = std::clamp(result[axis], lower[axis], upper[axis]);
  }
  return result;
}

}  // namespace infem
