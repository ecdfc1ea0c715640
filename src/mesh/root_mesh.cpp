#include "mesh/root_mesh.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include <optional>
#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/face_table.hpp"

namespace infem {
namespace {

using mesh_files::MeshData;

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
      for (int bit = 0; bit < bits; ++bit) key |= (digits >> bit & 1U) << (3 * bit + axis);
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

using Position = std::array<std::int64_t, 3>;

/// The corners of the simplices of the unit cell: one for each order in which a path can take the axes.
std::vector<std::vector<Position>> unit_simplices(int dimension) {
  std::vector<std::vector<Position>> simplices;
  std::array axes = {0, 1, 2};
  do {
    std::vector<Position>& corners = simplices.emplace_back(1, Position{});
    for (int i = 0; i < dimension; ++i) {
      corners.push_back(corners.back());
      ++corners.back()[axes[i]];
    }
    const bool mirrored = ((axes[0] > axes[1]) != (axes[0] > axes[2])) != (axes[1] > axes[2]);
    if (mirrored) std::swap(corners[0], corners[1]);
  } while (std::next_permutation(axes.begin(), axes.begin() + dimension));
  return simplices;
}

/// Marks the faces of the last cell that lie on a side of the box.
void mark_sides(const Box& box, const std::vector<Position>& corners, RootMesh& root) {
  const std::array<std::array<int, 2>, 3> numbers = box.dimension == 2
                                                        ? std::array<std::array<int, 2>, 3>{{{4, 2}, {1, 3}}}
                                                        : std::array<std::array<int, 2>, 3>{{{5, 3}, {2, 4}, {1, 6}}};
  int number = 0;
  for (const std::vector<int>& face : mesh_files::reference_cell(root.cells.back().shape).faces) {
    for (int axis = 0; axis < box.dimension; ++axis) {
      const std::int64_t level = corners[face[0]][axis];
      if (level % box.cells[axis] != 0 || std::ranges::any_of(face, [&](int i) { return corners[i][axis] != level; }))
        continue;
      root.marked_faces.push_back(
          {static_cast<std::int32_t>(root.cells.size()) - 1, number, numbers[axis][level > 0 ? 1 : 0]});
    }
    ++number;
  }
}

}  // namespace

RootMesh to_root_mesh(const MeshData& data) {
  RootMesh root;
  root.dimension = data.dimension;
  root.geometry_order = data.order;
  root.vertices.assign(data.nodes.begin(), data.nodes.begin() + data.vertex_count);
  const std::vector<int> order = morton_order(data);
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
  const auto simplices = unit_simplices(box.dimension);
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
    for (std::vector<Position> corners : simplices) {
      root.cells.push_back({box.dimension == 2 ? Shape::triangle : Shape::tetrahedron, {}});
      auto number = root.cells.back().corners.begin();
      for (Position& corner : corners) {
        for (int axis = 0; axis < 3; ++axis) corner[axis] += at[axis];
        *number++ = static_cast<std::int32_t>(corner[0] + side[0] * (corner[1] + side[1] * corner[2]));
      }
      mark_sides(box, corners, root);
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

std::vector<std::int32_t> find_bodies(const RootMesh& root) {
  std::vector<std::int32_t> leaders(root.vertices.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](std::int32_t vertex) {
    while (leaders[vertex] != vertex) vertex = leaders[vertex] = leaders[leaders[vertex]];
    return vertex;
  };
  for (const RootMesh::Cell& cell : root.cells) {
    for (std::size_t i = 1; i < mesh_files::reference_cell(cell.shape).corners.size(); ++i) {
      const std::int32_t first = leader(cell.corners[0]);
      leaders[leader(cell.corners[i])] = first;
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
