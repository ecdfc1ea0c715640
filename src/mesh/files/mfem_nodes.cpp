#include "mesh/files/mfem_nodes.hpp"

#include <fmt/format.h>

#include <Eigen/LU>

#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

struct NodeSpace {
  int order;
  bool gauss_lobatto;  // or else equispaced; they differ from order 3
  bool old_cubic;      // numbers the inside of a hexahedron in circles
};

NodeSpace read_space(Scanner& in) {
  const std::string_view name = in.word("a finite element collection");
  if (name == "Linear") return {1, false, false};
  if (name == "Quadratic") return {2, false, false};
  if (name == "Cubic") return {3, false, true};
  for (int order = 1; order <= max_order; ++order) {
    for (const std::string_view family : {"H1", "H1@G", "H1@U"}) {
      if (name == fmt::format("{}_2D_P{}", family, order) || name == fmt::format("{}_3D_P{}", family, order)) {
        return {order, family != "H1@U", false};
      }
    }
  }
  in.fail(
      fmt::format("nodes in {} are not read; save the mesh after SetCurvature(order) with an order up to {}. "
                  "Periodic meshes are not supported",
                  excerpt(name), max_order));
}

/// Numbers the nodes as MFEM numbers the unknowns of H1: vertices, edges, faces, then the insides of cells, with
/// edges and faces in the order that the cells first meet them.
class NodeNumbering {
 public:
  NodeNumbering(const RawMesh& mesh, int cells, const NodeSpace& space)
      : mesh_(mesh), space_(space), count_(static_cast<int>(mesh.nodes.size())) {
    for (int cell = 0; cell < cells; ++cell) {
      std::vector<int>& nodes = nodes_.emplace_back(lattice_nodes(mesh.types[cell]->shape, space.order).size(), -1);
      std::ranges::copy(mesh.corners_of(cell), nodes.begin());
    }
    for (int cell = 0; cell < cells; ++cell) {
      for (const auto& [from, to] : shape_of(cell).edges) {
        number_entity(cell, nodes_[cell][from] < nodes_[cell][to] ? std::vector{from, to} : std::vector{to, from});
      }
    }
    for (int cell = 0; cell < cells; ++cell) {
      if (shape_of(cell).dimension == 2) continue;
      for (const std::vector<int>& face : shape_of(cell).faces) number_entity(cell, face);
    }
    for (int cell = 0; cell < cells; ++cell) number_inside(cell);
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const std::vector<int>& nodes_of(int cell) const { return nodes_[cell]; }

 private:
  struct Entity {
    int first_node;
    std::vector<int> vertices;  // as its first cell orders them, which fixes the order of its nodes
  };

  [[nodiscard]] const ReferenceCell& shape_of(int cell) const { return reference_cell(mesh_.types[cell]->shape); }

  void number_entity(int cell, const std::vector<int>& corners) {
    std::vector<int> vertices;
    vertices.reserve(corners.size());
    for (const int corner : corners) vertices.push_back(nodes_[cell][corner]);
    std::vector<int> key = vertices;
    std::ranges::sort(key);
    const auto [entry, is_new] = entities_.try_emplace(std::move(key), Entity{count_, std::move(vertices)});
    const Entity& entity = entry->second;
    const auto corner_at = [&](int vertex) {
      return shape_of(cell).corners[std::ranges::find(nodes_[cell], vertex) - nodes_[cell].begin()];
    };
    const Lattice origin = corner_at(entity.vertices[0]), along = corner_at(entity.vertices[1]);
    const Lattice across = corner_at(entity.vertices.back());
    const int order = space_.order;
    int node = entity.first_node;
    for (int j = corners.size() == 2 ? 0 : 1; j < (corners.size() == 2 ? 1 : order); ++j) {
      for (int i = 1; i < (corners.size() == 3 ? order - j : order); ++i) {
        Lattice point{};
        for (int axis = 0; axis < 3; ++axis)
          point[axis] = (order - i - j) * origin[axis] + i * along[axis] + j * across[axis];
        // In a damaged file the point may be no node, and the cell is refused later.
        const std::vector<Lattice>& lattice = lattice_nodes(mesh_.types[cell]->shape, order);
        const auto position = std::ranges::find(lattice, point) - lattice.begin();
        if (position >= std::ssize(shape_of(cell).corners) && position < std::ssize(lattice))
          nodes_[cell][position] = node;
        ++node;
      }
    }
    if (is_new) count_ = node;
  }

  void number_inside(int cell) {
    const bool circles = space_.old_cubic && mesh_.types[cell]->shape == Shape::hexahedron;
    int inside = 0;
    for (int& node : nodes_[cell]) {
      if (node >= 0) continue;
      node = count_ + (circles && inside < 8 && (inside & 2) != 0 ? inside ^ 1 : inside);
      ++inside;
    }
    count_ += inside;
  }

  const RawMesh& mesh_;
  NodeSpace space_;
  int count_;
  std::vector<std::vector<int>> nodes_;
  std::map<std::vector<int>, Entity> entities_;
};

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// From a cubic's values at MFEM's Gauss-Lobatto nodes to those on the equispaced lattice.
Matrix from_gauss_lobatto(Shape shape) {
  const double inner = (1 - 1 / std::sqrt(5.0)) / 2;
  const std::array<double, 4> points = {0, inner, 1 - inner, 1};
  const int simplex_axes = shape == Shape::tetrahedron ? 3 : shape == Shape::triangle || shape == Shape::prism ? 2 : 0;
  const std::vector<Lattice>& lattice = lattice_nodes(shape, 3);
  Matrix at_nodes(lattice.size(), lattice.size());
  for (int row = 0; row < at_nodes.rows(); ++row) {
    const Lattice& node = lattice[row];
    Point point = {points[node[0]], points[node[1]], points[node[2]]};
    // On a simplex the points are barycentric coordinates, scaled to sum to 1.
    int last = 3;
    double sum = 0;
    for (int axis = 0; axis < simplex_axes; ++axis) {
      last -= node[axis];
      sum += point[axis];
    }
    for (int axis = 0; axis < simplex_axes; ++axis) point[axis] /= sum + points[last];
    std::ranges::copy(lagrange_basis(shape, 3, point).values, &at_nodes(row, 0));
  }
  return at_nodes.inverse();
}

void move_to_lattice(int cells, RawMesh& mesh) {
  const std::vector<Point> given = mesh.nodes;
  std::array<Matrix, shape_count> matrices;
  std::vector<Point> points;
  for (int cell = 0; cell < cells; ++cell) {
    const ElementType& type = *mesh.types[cell];
    Matrix& matrix = matrices[static_cast<int>(type.shape)];
    if (matrix.size() == 0) matrix = from_gauss_lobatto(type.shape);
    points.clear();
    for (const int node : mesh.nodes_of(cell)) points.push_back(given[node]);
    for (int node = type.corner_count; node < type.node_count; ++node) {
      mesh.nodes[mesh.nodes_of(cell)[node]] = position_at({&matrix(node, 0), points.size()}, points);
    }
  }
}

void replace_cells(const NodeNumbering& numbering, int cells, int order, RawMesh& mesh) {
  RawMesh curved;
  for (int element = 0; element < mesh.element_count(); ++element) {
    const ElementType& type = *mesh.types[element];
    const std::span<const int> nodes = element < cells ? numbering.nodes_of(element) : mesh.nodes_of(element);
    curved.connectivity.insert(curved.connectivity.end(), nodes.begin(), nodes.end());
    curved.close_element(element < cells ? native_type(type.shape, order) : type, mesh.numbers[element]);
  }
  mesh.types = std::move(curved.types);
  mesh.offsets = std::move(curved.offsets);
  mesh.connectivity = std::move(curved.connectivity);
}

}  // namespace

void read_mfem_nodes(Scanner& in, int cells, RawMesh& mesh) {
  in.expect("FiniteElementSpace");
  in.expect("FiniteElementCollection:");
  const NodeSpace space = read_space(in);
  in.expect("VDim:");
  const int axes = in.integer_in("a dimension", 2, 3);
  in.expect("Ordering:");
  const bool by_node = in.integer_in("an ordering", 0, 1) == 1;
  const NodeNumbering numbering(mesh, cells, space);
  const std::size_t count = in.checked_count(numbering.count(), "the number of nodes");
  replace_cells(numbering, cells, space.order, mesh);
  mesh.nodes.assign(count, {});
  for (std::size_t at = 0; at < count * axes; ++at) {
    (by_node ? mesh.nodes[at / axes][at % axes] : mesh.nodes[at % count][at / count]) = in.real("a coordinate");
  }
  if (space.order == 3 && space.gauss_lobatto) move_to_lattice(cells, mesh);
}

}  // namespace infem::mesh_files
