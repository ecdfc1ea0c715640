#include "mesh/mesh.hpp"

#include <algorithm>

#include "mesh/files/point_algebra.hpp"

namespace infem {

std::optional<Box> halved(Box box, int ranks) {
  const bool is_kept = box.kept_levels > 0;
  box.kept_levels = std::max(0, box.kept_levels - 1);
  double count = 1;
  for (int axis = 0; axis < box.dimension; ++axis) {
    if ((box.simplices && !is_kept) || box.cells[axis] % 2 != 0) return std::nullopt;
    box.cells[axis] /= 2;
    count *= static_cast<double>(box.cells[axis]);
  }
  return !is_kept && count < std::max(27, 16 * ranks) ? std::nullopt : std::optional(box);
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
  // Rounding must not carry a node of a straight cell beyond the bounds, where sqrt(1 - x) has no value.
  for (int axis = 0; axis < dimension; ++axis) {
    result[axis] += origin[axis];
    if (geometry_order == 1) result[axis] = std::clamp(result[axis], lower[axis], upper[axis]);
  }
  return result;
}

std::array<Point, 3> Mesh::jacobian(std::int32_t cell, std::span<const Point> gradients) const {
  std::array<Point, 3> rows{};
  if (dimension == 2) rows[2][2] = 1;
  auto gradient = gradients.begin();
  for (const std::int32_t node : cell_nodes[cell]) {
    for (int i = 0; i < dimension; ++i) {
      for (int j = 0; j < dimension; ++j) rows[i][j] += nodes[node][i] * (*gradient)[j];
    }
    ++gradient;
  }
  return rows;
}

std::array<Point, 3> Mesh::inverse_jacobian(std::int32_t cell, std::span<const Point> gradients) const {
  const std::array<Point, 3> rows = jacobian(cell, gradients);
  const double determinant = mesh_files::determinant(rows);
  std::array<Point, 3> inverse{};
  for (int i = 0; i < 3; ++i) {
    const Point cofactors = mesh_files::cross(rows[(i + 1) % 3], rows[(i + 2) % 3]);
    for (int j = 0; j < 3; ++j) inverse[j][i] = cofactors[j] / determinant;
  }
  return inverse;
}

CellPoint Mesh::in_parent(const CellPoint& point) const {
  const Shape kind = shape(point.cell);
  const std::vector<Point>& corners = child_corners.at({kind, child_numbers[point.cell]});
  const std::vector<double> weights = Element::of(kind, 1).values(point.reference);
  CellPoint result{parents[point.cell], {}};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    for (int axis = 0; axis < dimension; ++axis) result.reference[axis] += weights[i] * corners[i][axis];
  }
  return result;
}

}  // namespace infem
