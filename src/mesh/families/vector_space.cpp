#include "mesh/families/vector_space.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "mesh/families/entities.hpp"
#include "mesh/families/vector_element.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/topology.hpp"

namespace infem {
namespace {

using VectorElements = std::map<Shape, VectorElement>;

/// An order of the vertices that does not depend on the ranks.
class VertexOrder {
 public:
  /// Collective.
  explicit VertexOrder(const std::shared_ptr<const Mesh>& mesh) {
    if (mesh->spacing) return;
    vertices_ = make_space(mesh, 1, 1);
    keys_ = vertices_->keys();
    keys_.resize(vertices_->map->stored());
    vertices_->map->update_ghosts(keys_);
  }

  /// Makes `corners` start at their first vertex and go on to the earlier of its neighbours.
  void orient(std::int32_t cell, Entity& corners) const {
    // The cells of a box have the same axes, which the unknowns then follow.
    const auto key = [&](int corner) -> std::uint64_t {
      return vertices_ ? keys_[vertices_->cell_dofs[cell][corner]] : corner;
    };
    std::ranges::rotate(corners, std::ranges::min_element(corners, {}, key));
    if (key(corners.back()) < key(corners[1])) std::reverse(corners.begin() + 1, corners.end());
  }

 private:
  std::shared_ptr<const Space> vertices_;
  std::vector<std::uint64_t> keys_;
};

/// Calls `visit(cell, entity, its unknowns in the table)` wherever an edge, a face or the interior has unknowns.
template <class Visit>
void visit_unknowns(const Mesh& mesh, const VectorElements& elements, CellTable& table, const Visit& visit) {
  for (const CellBlock& block : mesh.blocks) {
    const VectorElement& element = elements.at(block.shape);
    const auto interior = static_cast<int>(reference_entities(block.shape).size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (int entity = 0; entity <= interior; ++entity) {
        const auto unknowns = table[cell].subspan(element.first_within(entity), element.count_within(entity));
        if (!unknowns.empty()) visit(cell, entity == interior ? whole_cell : entity, unknowns);
      }
    }
  }
}

/// The unknowns of an entity are consecutive, and a rank numbers its own as its cells first use them.
NodeNumbers number_unknowns(const std::shared_ptr<const Mesh>& mesh, const VectorElements& elements) {
  const EntityNumbers entities(mesh);
  const IndexMap& entity_map = entities.map();
  NodeNumbers result;
  for (const CellBlock& block : mesh->blocks) result.cell_nodes.add_block(block.count, elements.at(block.shape).size());

  std::vector<std::int64_t> firsts(entity_map.stored(), -1);
  std::vector<int> ghost_counts(entity_map.ghosts().size(), 0);
  const auto take = [&](std::size_t count) {
    return std::exchange(result.owned, result.owned + static_cast<std::int32_t>(count));
  };
  visit_unknowns(*mesh, elements, result.cell_nodes, [&](std::int32_t cell, int entity, auto unknowns) {
    if (entity == whole_cell) return std::iota(unknowns.begin(), unknowns.end(), take(unknowns.size()));
    const std::int32_t number = entities.of_entity(cell, entity);
    if (number >= entity_map.owned()) {
      ghost_counts[number - entity_map.owned()] = static_cast<int>(unknowns.size());
      return;
    }
    if (firsts[number] < 0) firsts[number] = take(unknowns.size());
    std::iota(unknowns.begin(), unknowns.end(), static_cast<std::int32_t>(firsts[number]));
  });

  const std::int64_t first_here = first_numbers(mesh->communicator, result.owned)[mesh->communicator.rank()];
  for (std::int64_t& first : firsts) first += first_here;
  entity_map.update_ghosts(firsts);
  for (std::size_t ghost = 0; ghost < ghost_counts.size(); ++ghost) {
    for (int i = 0; i < ghost_counts[ghost]; ++i) result.ghosts.push_back(firsts[entity_map.owned() + ghost] + i);
  }
  if (result.ghosts.empty()) return result;
  std::ranges::sort(result.ghosts);
  visit_unknowns(*mesh, elements, result.cell_nodes, [&](std::int32_t cell, int entity, auto unknowns) {
    if (entity == whole_cell) return;
    const std::int32_t number = entities.of_entity(cell, entity);
    if (number < entity_map.owned()) return;
    const auto ghost = std::ranges::lower_bound(result.ghosts, firsts[number]) - result.ghosts.begin();
    std::iota(unknowns.begin(), unknowns.end(), result.owned + static_cast<std::int32_t>(ghost));
  });
  return result;
}

std::vector<int> find_unknowns_on(const Entity& face, Shape shape, const VectorElement& element) {
  std::vector<int> unknowns;
  const auto is_on_face = [&](int corner) { return std::ranges::find(face, corner) != face.end(); };
  for (int entity = 0; const Entity& corners : reference_entities(shape)) {
    if (std::ranges::all_of(corners, is_on_face)) {
      for (int i = 0; i < element.count_within(entity); ++i) unknowns.push_back(element.first_within(entity) + i);
    }
    ++entity;
  }
  return unknowns;
}

}  // namespace

/// A cell's element is put together from the few ways in which each of its entities can be oriented.
struct VectorSpace::Orientations {
  Orientations(const std::shared_ptr<const Mesh>& mesh, const VectorElements& elements, int order) {
    const VertexOrder vertex_order(mesh);
    for (const CellBlock& block : mesh->blocks) {
      const VectorElement& element = elements.at(block.shape);
      add_cells(block, element, vertex_order);
      carrier_sizes[block.shape] = Element::of(block.shape, order).size() * mesh->dimension;
      for (std::size_t face = 0; face < reference_faces(block.shape).size(); ++face) {
        on_faces[block.shape].push_back(find_unknowns_on(reference_entities(block.shape)[face], block.shape, element));
      }
    }
  }

  void add_cells(const CellBlock& block, const VectorElement& element, const VertexOrder& vertex_order) {
    const std::vector<Entity>& entities = reference_entities(block.shape);
    std::vector<int> used;
    for (int entity = 0; entity < std::ssize(entities); ++entity) {
      if (element.count_within(entity) > 0) used.push_back(entity);
    }
    cell_pieces.add_block(block.count, static_cast<int>(used.size()) + 1);
    const auto interior = static_cast<std::int32_t>(pieces.size());
    pieces.push_back(element.interior());
    std::map<Entity, std::int32_t> known;
    Entity corners;
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      auto piece = cell_pieces[cell].begin();
      for (const int entity : used) {
        corners = entities[entity];
        vertex_order.orient(cell, corners);
        const auto [found, is_new] = known.try_emplace(corners, static_cast<std::int32_t>(pieces.size()));
        if (is_new) pieces.push_back(element.within(entity, corners));
        *piece++ = found->second;
      }
      *piece = interior;
    }
  }

  std::vector<EntityFunctions> pieces;
  CellTable cell_pieces;  ///< in the order of the cell's unknowns
  std::map<Shape, int> carrier_sizes;
  std::map<Shape, std::vector<std::vector<int>>> on_faces;
};

VectorSpace::VectorSpace(std::shared_ptr<const Mesh> mesh, Family family, int order)
    : mesh_(std::move(mesh)), family_(family), order_(order) {
  require_countable(*mesh_, order, mesh_->dimension);
  VectorElements elements;
  for (const CellBlock& block : mesh_->blocks) elements.try_emplace(block.shape, block.shape, family, order);
  NodeNumbers numbers = number_unknowns(mesh_, elements);
  map_ = std::make_shared<IndexMap>(mesh_->communicator, numbers.owned, std::move(numbers.ghosts));
  cell_dofs_ = std::move(numbers.cell_nodes);
  orientations_ = std::make_unique<Orientations>(mesh_, elements, order);
}

VectorSpace::~VectorSpace() = default;

std::vector<Functional> VectorSpace::functionals(std::int32_t cell) const {
  std::vector<Functional> all;
  all.reserve(cell_dofs_[cell].size());
  for (const std::int32_t piece : orientations_->cell_pieces[cell]) {
    const std::vector<Functional>& some = orientations_->pieces[piece].functionals;
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

std::vector<BasisEntry> VectorSpace::basis(std::int32_t cell) const {
  const auto pieces = orientations_->cell_pieces[cell];
  // A counting sort.
  std::vector<int> places(orientations_->carrier_sizes.at(mesh_->shape(cell)) + 1, 0);
  for (const std::int32_t piece : pieces) {
    for (const BasisEntry& entry : orientations_->pieces[piece].basis) ++places[entry.carrier_entry + 1];
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<BasisEntry> all(places.back());
  for (const std::int32_t piece : pieces) {
    for (const BasisEntry& entry : orientations_->pieces[piece].basis) all[places[entry.carrier_entry]++] = entry;
  }
  return all;
}

const std::vector<int>& VectorSpace::unknowns_on_face(Shape shape, int face) const {
  return orientations_->on_faces.at(shape)[face];
}

Point VectorSpace::physical_direction(std::int32_t cell, const Functional& functional) const {
  const std::vector<Point> gradients = Element::of(mesh_->shape(cell), mesh_->geometry_order).gradients(functional.at);
  const std::array<Point, 3> jacobian = mesh_->jacobian(cell, gradients);
  Point direction = {};
  for (int axis = 0; const Point& row : family_ == Family::hcurl ? jacobian : cofactors(jacobian)) {
    direction[axis++] = mesh_files::dot(row, functional.direction);
  }
  return direction;
}

std::vector<std::uint64_t> VectorSpace::keys() const { return entry_keys(*mesh_, *map_, cell_dofs_); }

}  // namespace infem
