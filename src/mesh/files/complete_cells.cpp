#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/random.hpp"
#include "mesh/files/assemble.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

/// The serendipity function of a quadratic cell's corner or edge node, at the centre of a face or of the cell.
double serendipity_weight(const Lattice& node, const Lattice& centre, Shape shape) {
  const std::vector<double> around = lagrange_basis(shape, 1, to_point(centre, 2)).values;
  const std::vector<double> ends = lagrange_basis(shape, 1, to_point(node, 2)).values;
  for (std::size_t corner = 0; corner < ends.size(); ++corner) {
    if (ends[corner] > 0 && around[corner] == 0) return 0;  // not on this face
  }
  const bool of_face = std::ranges::max(around) == 0.25;
  return std::ranges::max(ends) == 1 ? -0.25 : of_face ? 0.5 : 0.25;
}

/// The functions of a type's nodes, in the file's order, at a reference point.
std::vector<double> type_basis(const ElementType& type, const Point& reference) {
  const std::vector<double> complete = lagrange_basis(type.shape, type.order, reference).values;
  const std::vector<Lattice>& lattice = lattice_nodes(type.shape, type.order);
  std::vector<double> values;
  for (const int position : type.positions) values.push_back(complete[position]);
  for (int absent = 0; absent < std::ssize(lattice); ++absent) {
    if (std::ranges::count(type.positions, absent) > 0) continue;
    for (int node = 0; node < type.node_count; ++node) {
      values[node] += complete[absent] * serendipity_weight(lattice[type.positions[node]], lattice[absent], type.shape);
    }
  }
  return values;
}

/// How to make one node of the mesh's order in a cell of some type.
struct Recipe {
  std::vector<double> weights;      // of the nodes that the file gives
  std::vector<int> corner_weights;  // multilinear, times order^3: whole numbers on which neighbours agree
};

class Completer {
 public:
  Completer(MeshData& mesh, const RawMesh& raw) : mesh_(mesh), raw_(raw) {}

  /// Offers the cell's nodes to its neighbours; with `create`, also fills in those that it lacks.
  void visit(int cell, int element, bool create) {
    const ElementType& type = *raw_.types[element];
    const std::vector<Recipe>& recipes = recipes_of(type);
    for (std::size_t position = type.corner_count; position < recipes.size(); ++position) {
      int& node = mesh_.cell_nodes[mesh_.cell_offsets[cell] + position];
      if ((node < 0) != create) continue;
      const int fresh = create ? static_cast<int>(mesh_.nodes.size()) : node;
      const int shared = node_at_.try_emplace(key_of(cell, recipes[position]), fresh).first->second;
      if (!create) continue;
      node = shared;
      if (shared == fresh) add_node(recipes[position].weights, raw_.nodes_of(element));
    }
  }

 private:
  const std::vector<Recipe>& recipes_of(const ElementType& type) {
    std::vector<Recipe>& recipes = recipes_[&type];
    if (!recipes.empty()) return recipes;
    for (const Point& reference : reference_nodes(type.shape, mesh_.order)) {
      Recipe& recipe = recipes.emplace_back(Recipe{type_basis(type, reference), {}});
      for (const double weight : lagrange_basis(type.shape, 1, reference).values) {
        recipe.corner_weights.push_back(static_cast<int>(std::lround(weight * std::pow(mesh_.order, 3))));
      }
    }
    return recipes;
  }

  /// A 128-bit hash of the node's weighted vertices, in any order; too long for two nodes ever to share it.
  using Key = std::array<std::uint64_t, 2>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const { return key[0]; }
  };

  [[nodiscard]] Key key_of(int cell, const Recipe& recipe) const {
    Key key{};
    for (std::size_t corner = 0; corner < recipe.corner_weights.size(); ++corner) {
      if (recipe.corner_weights[corner] == 0) continue;
      const std::uint64_t term = random_key(random_key(0, mesh_.nodes_of(cell)[corner]), recipe.corner_weights[corner]);
      key = {key[0] + term, key[1] + random_key(term, 0)};
    }
    return key;
  }

  void add_node(std::span<const double> weights, std::span<const int> nodes) {
    std::array<Point, max_cell_nodes> points;
    std::ranges::transform(nodes, points.begin(), [&](int node) { return mesh_.nodes[node]; });
    mesh_.nodes.push_back(position_at(weights, std::span(points).first(nodes.size())));
    for (DataArray& array : mesh_.point_data) {
      for (int component = 0; component < array.components; ++component) {
        double value = 0;
        for (std::size_t node = 0; node < nodes.size(); ++node) {
          value += weights[node] * array.values[std::int64_t{nodes[node]} * array.components + component];
        }
        array.values.push_back(value);
      }
    }
  }

  MeshData& mesh_;
  const RawMesh& raw_;
  std::map<const ElementType*, std::vector<Recipe>> recipes_;
  std::unordered_map<Key, int, KeyHash> node_at_;
};

}  // namespace

void complete_cells(MeshData& mesh, const RawMesh& raw, std::span<const int> elements) {
  if (std::ranges::count(mesh.cell_nodes, -1) == 0) return;
  Completer completer(mesh, raw);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) completer.visit(cell, elements[cell], false);
  // Higher orders first, so that a straight cell follows its neighbour's curved edge and no gap opens.
  for (int order = mesh.order; order >= 1; --order) {
    for (int cell = 0; cell < mesh.cell_count(); ++cell) {
      if (raw.types[elements[cell]]->order == order) completer.visit(cell, elements[cell], true);
    }
  }
}

}  // namespace infem::mesh_files
