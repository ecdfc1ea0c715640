#include "mesh/refinement.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/files/point_algebra.hpp"

namespace infem {
namespace {

Point halfway(const Point& a, const Point& b) { return {(a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2}; }

/// The octahedron that a tetrahedron's corners leave is cut along one of its three diagonals. Each joins the middle of
/// the edge from corner 0 to the first of these to the middle of the edge between the other two.
constexpr std::array<std::array<int, 3>, 3> diagonals = {{{1, 2, 3}, {2, 3, 1}, {3, 1, 2}}};

void add_octahedron_cuts(const std::vector<Point>& corners, std::vector<std::vector<Point>>& children) {
  const auto middle = [&](int from, int to) { return halfway(corners[from], corners[to]); };
  for (const auto [a, b, c] : diagonals) {
    const std::array ring = {middle(0, b), middle(0, c), middle(a, c), middle(a, b)};
    for (std::size_t i = 0; i < ring.size(); ++i)
      children.push_back({middle(0, a), middle(b, c), ring[i], ring[(i + 1) % 4]});
  }
}

/// By child number, the corners of each child in the reference cell. The first are those at the parent's corners, which
/// keep its axes.
std::vector<std::vector<Point>> children_of(Shape shape) {
  const std::vector<Point>& corners = Element::of(shape, 1).nodes();
  std::vector<std::vector<Point>> children;
  for (const Point& kept : corners) {
    for (Point& corner : children.emplace_back(corners)) corner = halfway(kept, corner);
  }
  if (shape == Shape::tetrahedron) add_octahedron_cuts(corners, children);
  if (shape != Shape::triangle && shape != Shape::prism) return children;
  for (int layer = 0; layer < dimension_of(shape) - 1; ++layer) {
    for (auto& [x, y, z] : children.emplace_back(corners)) {
      x = (1 - x) / 2;
      y = (1 - y) / 2;
      z = (layer + z) / 2;
    }
  }
  return children;
}

/// The shortest keeps the tetrahedra from degenerating, however often they are refined.
int shortest_diagonal(const Mesh& mesh, std::int32_t cell) {
  const auto corners = mesh.cell_nodes[cell];
  const auto middle = [&](int from, int to) { return halfway(mesh.nodes[corners[from]], mesh.nodes[corners[to]]); };
  const auto length = [&](const std::array<int, 3>& ends) {
    return mesh_files::length(mesh_files::difference(middle(0, ends[0]), middle(ends[1], ends[2])));
  };
  return static_cast<int>(std::ranges::min_element(diagonals, {}, length) - diagonals.begin());
}

/// How one child lies in its parent.
struct ChildPattern {
  ChildPattern(const Mesh& coarse, Shape shape, const std::vector<Point>& corners) {
    const Element& quadratic = Element::of(shape, 2);
    const auto place = [&](const Point& point) {
      return mesh_files::position_at(Element::of(shape, 1).values(point), corners);
    };
    for (const Point& corner : corners) {
      const auto distance = [&](const Point& node) { return mesh_files::length(mesh_files::difference(node, corner)); };
      nodes.push_back(
          static_cast<int>(std::ranges::min_element(quadratic.nodes(), {}, distance) - quadratic.nodes().begin()));
    }
    const std::vector<ReferenceFace>& faces = reference_faces(shape);
    for (const ReferenceFace& plane : faces) {
      const auto found = std::ranges::find_if(faces, [&](const ReferenceFace& face) {
        return std::abs(mesh_files::dot(plane.normal, mesh_files::difference(place(face.centre()), plane.corners[0]))) <
               1e-10;
      });
      faces_within.push_back(found == faces.end() ? -1 : static_cast<int>(found - faces.begin()));
    }
    std::vector<Point> places = Element::of(shape, coarse.geometry_order).nodes();
    std::ranges::transform(places, places.begin(), place);
    shape_values = coarse.shape_values(shape, places);
  }

  std::vector<int> nodes;                         ///< of the parent's quadratic element, at the child's corners
  std::vector<int> faces_within;                  ///< for each face of the parent, the child's that lies in it, or -1
  std::vector<std::vector<double>> shape_values;  ///< of the parent, at the nodes of the child's geometry
};
using ChildPatterns = std::map<Shape, std::vector<ChildPattern>>;

void add_children(const Mesh& coarse, Mesh& fine) {
  const int siblings = 1 << coarse.dimension;
  const auto count = static_cast<std::size_t>(coarse.cell_count()) * siblings;
  fine.cell_ids.reserve(count);
  fine.parents.reserve(count);
  fine.child_numbers.reserve(count);
  fine.blocks.clear();
  for (const CellBlock& block : coarse.blocks) {
    fine.blocks.push_back({block.shape, block.first * siblings, block.count * siblings});
    for (std::int32_t parent = block.first; parent < block.first + block.count; ++parent) {
      const int skipped = block.shape == Shape::tetrahedron ? 4 * shortest_diagonal(coarse, parent) : 0;
      for (int child = 0; child < siblings; ++child) {
        fine.cell_ids.push_back(coarse.cell_ids[parent] * 8 + child);
        fine.parents.push_back(parent);
        fine.child_numbers.push_back(static_cast<std::uint8_t>(child < 4 ? child : child + skipped));
        if (coarse.body_count > 1) fine.bodies.push_back(coarse.bodies[parent]);
      }
    }
  }
}

CellTable child_vertices(const Mesh& fine, const ChildPatterns& patterns, const CellTable& parent_nodes) {
  CellTable table;
  for (const CellBlock& block : fine.blocks) {
    const std::vector<ChildPattern>& children = patterns.at(block.shape);
    table.add_block(block.count, Element::of(block.shape, 1).size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const auto nodes = parent_nodes[fine.parents[cell]];
      std::ranges::transform(children[fine.child_numbers[cell]].nodes, table[cell].begin(),
                             [&](int node) { return nodes[node]; });
    }
  }
  return table;
}

/// The weights are exact, so that the middle of an edge has the same bits in all its cells, on any rank.
std::vector<Point> straight_vertices(const Mesh& coarse, const VertexTopology::Nodes& quadratic) {
  std::vector<Point> points;
  points.reserve(quadratic.nodes.size());
  for (const CellBlock& block : coarse.blocks) {
    const auto weights = corner_weights(block.shape, 2);
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (std::size_t node = 0; node < weights.size(); ++node) {
        if (quadratic.cell_nodes[cell][node] < std::ssize(points)) continue;
        Point& point = points.emplace_back();
        for (const auto [corner, weight] : weights[node]) {
          mesh_files::add_scaled(point, weight / 8.0, coarse.nodes[coarse.cell_nodes[cell][corner]]);
        }
      }
    }
  }
  return points;
}

void add_curved_children(const Mesh& coarse, const ChildPatterns& patterns, Mesh& fine) {
  fine.cell_nodes = unshared_nodes(fine);
  fine.nodes.reserve(fine.cell_nodes.entries().size());
  for (std::int32_t cell = 0; cell < fine.cell_count(); ++cell) {
    for (const auto& values : patterns.at(fine.shape(cell))[fine.child_numbers[cell]].shape_values) {
      fine.nodes.push_back(coarse.local_point(fine.parents[cell], values));
    }
  }
}

void add_child_faces(const Mesh& coarse, const ChildPatterns& patterns, Mesh& fine) {
  const int siblings = 1 << coarse.dimension;
  for (const auto& [parent, face, attribute] : coarse.boundary) {
    const std::vector<ChildPattern>& children = patterns.at(coarse.shape(parent));
    for (std::int32_t cell = parent * siblings; cell < (parent + 1) * siblings; ++cell) {
      const int within = children[fine.child_numbers[cell]].faces_within[face];
      if (within >= 0) fine.boundary.push_back({cell, within, attribute});
    }
  }
}

}  // namespace

std::shared_ptr<const VertexTopology> refine(const Mesh& coarse, const VertexTopology& topology, Mesh& fine) {
  ChildPatterns patterns;
  for (const CellBlock& block : coarse.blocks) {
    for (int number = 0; const std::vector<Point>& corners : children_of(block.shape)) {
      fine.child_corners[{block.shape, number++}] = corners;
      patterns[block.shape].emplace_back(coarse, block.shape, corners);
    }
  }
  add_children(coarse, fine);
  add_child_faces(coarse, patterns, fine);

  // The vertices of a refinement are the nodes of its parent at order 2.
  VertexTopology::Nodes quadratic = topology.find_nodes(coarse, 2);
  const auto result = std::make_shared<VertexTopology>();
  if (coarse.geometry_order == 1) {
    fine.cell_nodes = child_vertices(fine, patterns, quadratic.cell_nodes);
    fine.nodes = straight_vertices(coarse, quadratic);
  } else {
    result->curved_corners = child_vertices(fine, patterns, quadratic.cell_nodes);
    add_curved_children(coarse, patterns, fine);
  }
  result->vertices = std::move(quadratic.nodes);
  fine.topology = result;
  return result;
}

}  // namespace infem
