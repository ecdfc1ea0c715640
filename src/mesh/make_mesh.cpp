// One rank's part of a root mesh, and its refinements.
#include <algorithm>
#include <cmath>

#include "mesh/files/point_algebra.hpp"
#include "mesh/partition.hpp"
#include "mesh/refinement.hpp"
#include "mesh/root_mesh.hpp"

namespace infem {
namespace {

/// What all the levels share. Its blocks have only their shapes.
Mesh outline_of(const RootMesh& root, const Communicator& communicator) {
  Mesh outline(communicator);
  outline.dimension = root.dimension;
  outline.geometry_order = root.geometry_order;
  outline.face_groups = root.face_groups;
  for (int axis = 0; axis < root.dimension; ++axis) {
    const auto [low, high] = std::ranges::minmax(root.vertices, {}, [&](const Point& point) { return point[axis]; });
    outline.origin[axis] = outline.lower[axis] = low[axis];
    outline.upper[axis] = high[axis];
  }
  for (const RootMesh::Cell& cell : root.cells) {
    if (std::ranges::find(outline.blocks, cell.shape, &CellBlock::shape) == outline.blocks.end()) {
      outline.blocks.push_back({cell.shape, 0, 0});
    }
  }
  return outline;
}

std::vector<int> cell_ranks(const RootMesh& root, int ranks) {
  std::vector<Point> centres;
  centres.reserve(root.cells.size());
  for (const RootMesh::Cell& cell : root.cells) {
    Point& centre = centres.emplace_back();
    const auto corners = cell.vertices();
    for (const std::int32_t vertex : corners) {
      for (int axis = 0; axis < 3; ++axis)
        centre[axis] += root.vertices[vertex][axis] / static_cast<double>(corners.size());
    }
  }
  return bisect(centres, ranks);
}

/// A cell's id is its number in the root.
void take_cells(const RootMesh& root, const std::vector<int>& ranks, Mesh& mesh) {
  for (CellBlock& block : mesh.blocks) {
    block.first = mesh.cell_count();
    for (std::size_t cell = 0; cell < ranks.size(); ++cell) {
      if (ranks[cell] == mesh.communicator.rank() && root.cells[cell].shape == block.shape)
        mesh.cell_ids.push_back(cell);
    }
    block.count = mesh.cell_count() - block.first;
  }
}

std::vector<GlobalNode> root_vertices(const RootMesh& root, const std::vector<int>& ranks) {
  std::vector<GlobalNode> vertices(root.vertices.size());
  for (std::size_t cell = 0; cell < ranks.size(); ++cell) {
    for (const std::int32_t id : root.cells[cell].vertices()) {
      GlobalNode& vertex = vertices[id];
      if (vertex.id < 0) vertex = {id, ranks[cell]};
      if (vertex.owner != ranks[cell]) vertex = {id, std::min(vertex.owner, ranks[cell]), true};
    }
  }
  return vertices;
}

/// Numbered as the cells first use them, so that a kernel's gathers stay close in memory.
CellTable take_vertices(const RootMesh& root, const std::vector<GlobalNode>& all, const Mesh& mesh,
                        std::vector<GlobalNode>& own) {
  std::vector<std::int32_t> numbers(all.size(), -1);
  CellTable corners;
  for (const CellBlock& block : mesh.blocks) {
    const Element& element = Element::of(block.shape, 1);
    corners.add_block(block.count, element.size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      std::ranges::transform(element.mfem_numbers(), corners[cell].begin(), [&](int corner) {
        const std::int32_t vertex = root.cells[mesh.cell_ids[cell]].corners[corner];
        if (numbers[vertex] >= 0) return numbers[vertex];
        own.push_back(all[vertex]);
        return numbers[vertex] = static_cast<std::int32_t>(own.size()) - 1;
      });
    }
  }
  return corners;
}

std::shared_ptr<const VertexTopology> take_nodes(const RootMesh& root, const std::vector<int>& ranks, Mesh& mesh) {
  const auto topology = std::make_shared<VertexTopology>();
  CellTable corners = take_vertices(root, root_vertices(root, ranks), mesh, topology->vertices);
  if (root.geometry_order == 1) {
    mesh.cell_nodes = std::move(corners);
    for (const GlobalNode& vertex : topology->vertices) mesh.nodes.push_back(root.vertices[vertex.id]);
  } else {
    topology->curved_corners = std::move(corners);
    mesh.cell_nodes = unshared_nodes(mesh);
    for (const std::uint64_t cell : mesh.cell_ids) {
      mesh.nodes.insert(mesh.nodes.end(), root.curved_cells[cell].begin(), root.curved_cells[cell].end());
    }
  }
  for (Point& node : mesh.nodes) node = mesh_files::difference(node, mesh.origin);
  mesh.topology = topology;
  return topology;
}

void take_boundary(const RootMesh& root, Mesh& mesh) {
  const std::vector<std::uint8_t> outer = outer_faces(root);
  const auto place = [](const BoundaryFace& face) { return std::pair(face.cell, face.face); };
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto id = static_cast<std::int32_t>(mesh.cell_ids[cell]);
    for (int face = 0; outer[id] >> face != 0; ++face) {
      if ((outer[id] >> face & 1) == 0) continue;
      const auto marks = std::ranges::equal_range(root.marked_faces, std::pair(id, face), {}, place);
      mesh.boundary.push_back({cell, face, marks.empty() ? 1 : marks.front().attribute});
    }
  }
}

}  // namespace

std::shared_ptr<const Mesh> make_mesh(const RootMesh& root, int refinements, const Communicator& communicator) {
  const double largest_share = std::ceil(static_cast<double>(root.cells.size()) / communicator.size());
  require_room_on_a_rank(std::ldexp(largest_share, root.dimension * refinements));
  require_cell_for_each_rank(std::ssize(root.cells), communicator.size());
  Mesh outline = outline_of(root, communicator);
  const std::vector<std::int32_t> bodies = find_bodies(root);
  outline.body_count = std::ranges::max(bodies) + 1;

  auto mesh = std::make_shared<Mesh>(outline);
  const std::vector<int> ranks = cell_ranks(root, communicator.size());
  take_cells(root, ranks, *mesh);
  for (const std::uint64_t cell : mesh->cell_ids) {
    if (mesh->body_count > 1) mesh->bodies.push_back(bodies[cell]);
  }
  take_boundary(root, *mesh);
  for (auto topology = take_nodes(root, ranks, *mesh); refinements > 0; --refinements) {
    outline.coarser = mesh;
    mesh = std::make_shared<Mesh>(outline);
    topology = refine(*mesh->coarser, *topology, *mesh);
  }
  return mesh;
}

}  // namespace infem
