#include "model/node_order.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "mesh/brick.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/root_mesh.hpp"

namespace infem {
namespace {

/// Of the stored nodes of a scalar space.
using UserNumbers = std::vector<std::int64_t>;
constexpr std::int64_t unnumbered = -1;

/// `mesh` is `box` or one of its coarser levels.
Position bricks_of_level(const Mesh& mesh, const Box& box, std::int64_t cells_in_brick) {
  const std::int64_t count = mesh.communicator.sum(std::int64_t{mesh.cell_count()}) / cells_in_brick;
  Position bricks = box.cells;
  while (bricks[0] * bricks[1] * bricks[2] > count) {
    for (int axis = 0; axis < box.dimension; ++axis) bricks[axis] /= 2;
  }
  return bricks;
}

UserNumbers lattice_numbers(const Space& space, const Box& box) {
  const Mesh& mesh = *space.mesh;
  if (space.order == 0) return {mesh.cell_ids.begin(), mesh.cell_ids.end()};
  const std::vector<BrickCell> parts = brick_cells(box.dimension, box.simplices);
  const Position bricks = bricks_of_level(mesh, box, std::ssize(parts));
  const std::int64_t row = bricks[0] * space.order + 1, plane = row * (bricks[1] * space.order + 1);
  const auto number_at = [&](const Position& steps) { return steps[0] + row * steps[1] + plane * steps[2]; };
  std::vector<std::vector<std::int64_t>> offsets;
  for (const BrickCell& part : parts) {
    std::ranges::transform(Element::of(part.shape, space.order).nodes(), std::back_inserter(offsets.emplace_back()),
                           [&](const Point& node) { return number_at(part.steps(node, space.order)); });
  }
  UserNumbers numbers(space.map->stored());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto brick = static_cast<std::int64_t>(mesh.cell_ids[cell] / parts.size());
    const std::int64_t first =
        space.order * number_at({brick % bricks[0], brick / bricks[0] % bricks[1], brick / bricks[0] / bricks[1]});
    const std::int32_t* node = space.cell_dofs[cell].data();
    for (const std::int64_t offset : offsets[mesh.cell_ids[cell] % parts.size()]) numbers[*node++] = first + offset;
  }
  return numbers;
}

/// For each cell, the user's number of the root cell that it lies in. The cells in one of those are consecutive.
std::vector<std::int32_t> given_root_cells(const Mesh& mesh, const RootMesh& root) {
  std::vector<std::int32_t> roots(mesh.cell_count());
  const std::vector<std::int32_t> above = mesh.coarser ? given_root_cells(*mesh.coarser, root) : roots;
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    roots[cell] = mesh.coarser ? above[mesh.parents[cell]] : root.given_number(mesh.cell_ids[cell]);
  }
  return roots;
}

/// Gives the nodes without a number those from `first` on, as the cells meet them in the user's order. A root cell and
/// all its children are on one rank, so one count for each root cell is all that the ranks must share.
void number_the_rest(const Space& space, const RootMesh& root, std::int64_t first, UserNumbers& numbers) {
  const Mesh& mesh = *space.mesh;
  const std::vector<std::int32_t> roots = given_root_cells(mesh, root);
  std::vector<std::int32_t> first_roots(numbers.size(), std::numeric_limits<std::int32_t>::max());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const std::int32_t node : space.cell_dofs[cell]) first_roots[node] = std::min(first_roots[node], roots[cell]);
  }
  space.map->merge_copies(first_roots, std::ranges::min);

  std::vector<double> starts(root.cells.size(), 0.0);
  UserNumbers within_root(numbers.size(), unnumbered);
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    for (const std::int32_t node : space.cell_dofs[cell]) {
      if (numbers[node] != unnumbered || within_root[node] != unnumbered || first_roots[node] != roots[cell]) continue;
      within_root[node] = static_cast<std::int64_t>(starts[roots[cell]]++);
    }
  }
  mesh.communicator.sum_in_place(starts);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), static_cast<double>(first));
  space.map->merge_copies(within_root, std::ranges::max);
  for (std::size_t node = 0; node < numbers.size(); ++node) {
    if (numbers[node] != unnumbered) continue;
    numbers[node] = static_cast<std::int64_t>(starts[first_roots[node]]) + within_root[node];
  }
}

/// The element's node at each of `points`.
std::vector<int> element_nodes_at(const Element& element, const std::vector<Point>& points) {
  std::vector<int> found;
  for (const Point& point : points) {
    const auto distance = [&](const Point& node) { return mesh_files::length(mesh_files::difference(node, point)); };
    found.push_back(
        static_cast<int>(std::ranges::min_element(element.nodes(), {}, distance) - element.nodes().begin()));
  }
  return found;
}

UserNumbers unstructured_numbers(const Space& space, const RootMesh& root);

UserNumbers root_vertex_numbers(const Space& linear, const RootMesh& root) {
  UserNumbers numbers(linear.map->stored());
  for (const CellBlock& block : linear.mesh->blocks) {
    const std::vector<int>& corners = Element::of(block.shape, 1).mfem_numbers();
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const std::int32_t* node = linear.cell_dofs[cell].data();
      for (const int corner : corners) numbers[*node++] = root.cells[linear.mesh->cell_ids[cell]].corners[corner];
    }
  }
  return numbers;
}

/// The vertices of a refinement are its parent's nodes at order 2, and keep their numbers.
UserNumbers refined_vertex_numbers(const Space& linear, const RootMesh& root) {
  const Mesh& mesh = *linear.mesh;
  const auto quadratic = make_space(mesh.coarser, 2, 1);
  const UserNumbers of_parents = unstructured_numbers(*quadratic, root);
  std::map<std::pair<Shape, int>, std::vector<int>> in_parent;
  for (const auto& [child, corners] : mesh.child_corners) {
    in_parent[child] = element_nodes_at(Element::of(child.first, 2), corners);
  }
  UserNumbers numbers(linear.map->stored());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::int32_t* node = linear.cell_dofs[cell].data();
    for (const int place : in_parent.at({mesh.shape(cell), mesh.child_numbers[cell]})) {
      numbers[*node++] = of_parents[quadratic->cell_dofs[mesh.parents[cell]][place]];
    }
  }
  return numbers;
}

/// Gives the vertices the numbers that they have at order 1, and returns how many there are on all ranks.
std::int64_t number_vertices(const Space& space, const RootMesh& root, UserNumbers& numbers) {
  const auto linear = make_space(space.mesh, 1, 1);
  const UserNumbers of_vertices = unstructured_numbers(*linear, root);
  for (const CellBlock& block : space.mesh->blocks) {
    const std::vector<int> corners =
        element_nodes_at(Element::of(block.shape, space.order), Element::of(block.shape, 1).nodes());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const std::int32_t* vertex = linear->cell_dofs[cell].data();
      for (const int corner : corners) numbers[space.cell_dofs[cell][corner]] = of_vertices[*vertex++];
    }
  }
  return linear->map->global_size();
}

UserNumbers unstructured_numbers(const Space& space, const RootMesh& root) {
  if (space.order == 1)
    return space.mesh->coarser ? refined_vertex_numbers(space, root) : root_vertex_numbers(space, root);
  UserNumbers numbers(space.map->stored(), unnumbered);
  const std::int64_t vertices = space.order == 0 ? 0 : number_vertices(space, root, numbers);
  number_the_rest(space, root, vertices, numbers);
  return numbers;
}

/// For the owned entries of `map`, as the cells meet them in the user's order.
UserNumbers numbers_by_cell(const std::shared_ptr<const Mesh>& mesh, const CellTable& cell_dofs, const IndexMap& map,
                            const MeshSource& source) {
  constexpr std::int64_t most_in_a_cell = 1 << 16;
  const UserNumbers cells = node_numbers(*make_space(mesh, 0, 1), source);
  UserNumbers numbers(map.stored(), std::numeric_limits<std::int64_t>::max());
  for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
    std::int64_t key = cells[cell] * most_in_a_cell;
    for (const std::int32_t dof : cell_dofs[cell]) numbers[dof] = std::min(numbers[dof], key++);
  }
  map.merge_copies(numbers, std::ranges::min);
  numbers.resize(map.owned());
  replace_by_places(numbers, mesh->communicator);
  return numbers;
}

}  // namespace

void replace_by_places(std::vector<std::int64_t>& keys, const Communicator& communicator) {
  std::vector<std::int64_t> all = communicator.gather_all(keys);
  std::ranges::sort(all);
  for (std::int64_t& key : keys) key = std::ranges::lower_bound(all, key) - all.begin();
}

std::vector<std::int64_t> node_numbers(const VectorSpace& space, const MeshSource& source) {
  return numbers_by_cell(space.mesh(), space.cell_dofs(), *space.map(), source);
}

std::vector<std::int64_t> node_numbers(const Space& space, const MeshSource& source) {
  if (space.is_broken && space.order > 0) {
    const auto scalar = make_broken_space(space.mesh, space.order, 1);
    return numbers_by_cell(space.mesh, scalar->cell_dofs, *scalar->map, source);
  }
  const auto scalar = make_space(space.mesh, space.order, 1);
  const std::optional<Box>& box = source.box();
  std::vector<std::int64_t> numbers =
      box ? lattice_numbers(*scalar, *box) : unstructured_numbers(*scalar, *source.root());
  numbers.resize(scalar->map->owned());
  return numbers;
}

}  // namespace infem
