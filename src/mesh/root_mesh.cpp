#include "mesh/root_mesh.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "mesh/brick.hpp"
#include "mesh/entity_table.hpp"
#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/face_table.hpp"

namespace infem {
namespace {

using mesh_files::MeshData;

/// Moves bit i of 21 to bit 3 i, by halves.
std::uint64_t every_third_bit(std::uint64_t bits) {
  bits = (bits | bits << 32U) & 0x001f00000000ffffU;
  bits = (bits | bits << 16U) & 0x001f0000ff0000ffU;
  bits = (bits | bits << 8U) & 0x100f00f00f00f00fU;
  bits = (bits | bits << 4U) & 0x10c30c30c30c30c3U;
  return (bits | bits << 2U) & 0x1249249249249249U;
}

std::vector<int> morton_order(const MeshData& data) {
  constexpr int bits = 20;
  const auto [lower, upper] = mesh_files::bounding_box(data.nodes);
  std::vector<std::pair<std::uint64_t, int>> keys;
  keys.reserve(data.cell_count());
  for (int cell = 0; cell < data.cell_count(); ++cell) {
    std::uint64_t key = 0;
    for (int axis = 0; axis < data.dimension; ++axis) {
      double sum = 0;
      for (const int vertex : data.vertices_of(cell)) sum += data.nodes[vertex][axis] - lower[axis];
      const double place = sum / static_cast<double>(data.vertices_of(cell).size()) / (upper[axis] - lower[axis]);
      const auto digits = static_cast<std::uint64_t>(place * ((1 << bits) - 1));
      key |= every_third_bit(digits) << axis;
    }
    keys.emplace_back(key, cell);
  }
  std::ranges::sort(keys);
  std::vector<int> order(keys.size());
  std::ranges::transform(keys, order.begin(), [](const auto& key) { return key.second; });
  return order;
}

/// Files space the nodes of a curved cell evenly; infem's elements do not.
void copy_curved_cells(const MeshData& data, const std::vector<int>& order, RootMesh& root) {
  std::map<Shape, std::vector<std::vector<double>>> tables;
  for (const int cell : order) {
    auto& table = tables[data.shapes[cell]];
    if (table.empty()) {
      for (const Point& node : Element::of(data.shapes[cell], data.order).nodes()) {
        table.push_back(mesh_files::lagrange_basis(data.shapes[cell], data.order, node).values);
      }
    }
    std::vector<Point> given;
    for (const int node : data.nodes_of(cell)) given.push_back(data.nodes[node]);
    auto& nodes = root.curved_cells.emplace_back();
    for (const auto& values : table) nodes.push_back(mesh_files::position_at(values, given));
  }
}

/// Groups may overlap, so each distinct set of groups that some face is in becomes an attribute.
void copy_face_groups(const MeshData& data, const std::vector<std::int32_t>& places, RootMesh& root) {
  std::optional<mesh_files::FaceTable> table;
  std::map<std::tuple<std::int32_t, int, bool>, std::vector<std::size_t>> groups_of_face;
  for (const mesh_files::FaceGroup& group : data.face_groups) {
    for (const mesh_files::Face& face : group.faces) {
      if (!face.interior) {
        groups_of_face[{places[face.cell], face.side, false}].push_back(root.face_groups.size());
        continue;
      }
      if (!table) table.emplace(data);
      for (const auto& side : table->find({face.vertices.begin(), std::ranges::find(face.vertices, -1)})) {
        groups_of_face[{places[side.cell()], side.side(), true}].push_back(root.face_groups.size());
      }
    }
    root.face_groups.push_back(
        {group.label.name, group.label.number, {}, std::ranges::any_of(group.faces, &mesh_files::Face::interior)});
  }
  std::map<std::vector<std::size_t>, int> attributes;
  for (const auto& [face, groups] : groups_of_face) {
    const auto [entry, is_new] = attributes.try_emplace(groups, 2 + static_cast<int>(attributes.size()));
    for (std::size_t i = 0; is_new && i < groups.size(); ++i) {
      root.face_groups[groups[i]].attributes.push_back(entry->second);
    }
    const auto [cell, side, is_interior] = face;
    (is_interior ? root.interior_faces : root.marked_faces).push_back({cell, side, entry->second});
  }
}

void copy_regions_and_arrays(const MeshData& data, const std::vector<std::int32_t>& places, RootMesh& root) {
  root.regions = data.regions;
  for (mesh_files::Region& region : root.regions) {
    for (int& cell : region.cells) cell = places[cell];
    std::ranges::sort(region.cells);
  }
  root.point_data = data.point_data;
  for (const mesh_files::DataArray& array : data.cell_data) {
    std::vector<double>& values = root.cell_data.emplace_back(array).values;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t cell = places[i / array.components];
      values[cell * array.components + i % array.components] = array.values[i];
    }
  }
}

/// Marks the faces of the last cell, which is in this brick, that lie on a side of the box.
void mark_sides(const Box& box, const Position& brick, const BrickCell& cell, RootMesh& root) {
  for (int face = 0; face <= box.dimension; ++face) {
    const auto side = cell.side_of(face);
    if (!side || brick[side->axis] != (side->is_upper ? box.cells[side->axis] - 1 : 0)) continue;
    root.marked_faces.push_back(
        {static_cast<std::int32_t>(root.cells.size()) - 1, face, side->attribute(box.dimension)});
  }
}

}  // namespace

std::span<const std::int32_t> RootMesh::Cell::vertices() const {
  return std::span(corners).first(mesh_files::reference_cell(shape).corners.size());
}

RootMesh to_root_mesh(const MeshData& data) {
  RootMesh root;
  root.dimension = data.dimension;
  root.geometry_order = data.order;
  root.vertices.assign(data.nodes.begin(), data.nodes.begin() + data.vertex_count);
  const std::vector<int> order = morton_order(data);
  root.given_numbers = order;
  root.cells.reserve(order.size());
  for (const int cell : order) {
    root.cells.push_back({data.shapes[cell], {}});
    std::ranges::copy(data.vertices_of(cell), root.cells.back().corners.begin());
  }
  if (data.order > 1) copy_curved_cells(data, order, root);
  std::vector<std::int32_t> places(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) places[order[place]] = static_cast<std::int32_t>(place);
  copy_face_groups(data, places, root);
  copy_regions_and_arrays(data, places, root);
  return root;
}

RootMesh simplex_box(const Box& box) {
  RootMesh root;
  root.dimension = box.dimension;
  root.face_groups = box_sides(box.dimension);
  const Position side = {box.cells[0] + 1, box.cells[1] + 1, box.dimension == 3 ? box.cells[2] + 1 : 1};
  const auto simplices = brick_cells(box.dimension, true);
  for (std::int64_t i = 0; i < side[0] * side[1] * side[2]; ++i) {
    const Position at = {i % side[0], i / side[0] % side[1], i / side[0] / side[1]};
    Point& vertex = root.vertices.emplace_back();
    bool starts_cell = true;
    for (int axis = 0; axis < box.dimension; ++axis) {
      vertex[axis] = std::lerp(box.lower[axis], box.upper[axis],
                               static_cast<double>(at[axis]) / static_cast<double>(box.cells[axis]));
      starts_cell = starts_cell && at[axis] < box.cells[axis];
    }
    if (!starts_cell) continue;
    for (const BrickCell& cell : simplices) {
      root.cells.push_back({cell.shape, {}});
      auto number = root.cells.back().corners.begin();
      for (Position corner : cell.frame) {
        for (int axis = 0; axis < 3; ++axis) corner[axis] += at[axis];
        *number++ = static_cast<std::int32_t>(corner[0] + side[0] * (corner[1] + side[1] * corner[2]));
      }
      mark_sides(box, at, cell, root);
    }
  }
  return root;
}

std::vector<FaceGroup> box_sides(int dimension) {
  const auto names = dimension == 2 ? std::vector<std::string>{"bottom", "right", "top", "left"}
                                    : std::vector<std::string>{"bottom", "front", "right", "back", "left", "top"};
  std::vector<FaceGroup> sides;
  for (const std::string& name : names) {
    const int number = static_cast<int>(sides.size()) + 1;
    sides.push_back({name, number, {number}});
  }
  return sides;
}

std::vector<std::uint8_t> outer_faces(const RootMesh& root) {
  std::vector<std::uint8_t> outer(root.cells.size(), 0);
  EntityTable table(root.vertices.size());
  std::vector<std::pair<std::int32_t, int>> first_sides;
  for (std::int32_t cell = 0; cell < std::ssize(root.cells); ++cell) {
    for (int number = 0; const std::vector<int>& face : mesh_files::reference_cell(root.cells[cell].shape).faces) {
      const auto sorted = mesh_files::sorted_vertices(mesh_files::face_vertices(root.cells[cell].corners, face));
      const auto count = static_cast<std::int32_t>(first_sides.size());
      const std::int32_t found = table.find_or_add({{sorted[0], sorted[1], sorted[2]}, sorted[3]}, count);
      if (found == count) first_sides.emplace_back(cell, number);
      outer[first_sides[found].first] ^= 1U << first_sides[found].second;
      ++number;
    }
  }
  return outer;
}

std::vector<std::int32_t> find_bodies(const RootMesh& root) {
  std::vector<std::int32_t> leaders(root.vertices.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](std::int32_t vertex) {
    while (leaders[vertex] != vertex) vertex = leaders[vertex] = leaders[leaders[vertex]];
    return vertex;
  };
  for (const RootMesh::Cell& cell : root.cells) {
    for (const std::int32_t vertex : cell.vertices().subspan(1)) {
      const std::int32_t first = leader(cell.corners[0]);
      leaders[leader(vertex)] = first;
    }
  }
  std::map<std::int32_t, std::int32_t> numbers;
  std::vector<std::int32_t> bodies;
  bodies.reserve(root.cells.size());
  for (const RootMesh::Cell& cell : root.cells) {
    bodies.push_back(numbers.try_emplace(leader(cell.corners[0]), numbers.size()).first->second);
  }
  return bodies;
}

}  // namespace infem
