#include "mesh/families/entities.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "mesh/files/point_algebra.hpp"

namespace infem {
namespace {

std::vector<Entity> find_entities(Shape shape) {
  std::vector<Entity> entities;
  std::vector<Entity> edges;
  for (const ReferenceFace& face : reference_faces(shape)) {
    Entity& corners = entities.emplace_back();
    for (const Point& corner : face.corners) corners.push_back(nearest_node(Element::of(shape, 1), corner));
    // The two faces at an edge run along it in opposite senses.
    for (std::size_t i = 0; i < corners.size(); ++i) {
      if (const int next = corners[(i + 1) % corners.size()]; corners[i] < next) edges.push_back({corners[i], next});
    }
  }
  if (dimension_of(shape) == 3) entities.insert(entities.end(), edges.begin(), edges.end());
  return entities;
}

/// The lowest with a node within every face.
int numbering_order(const Mesh& mesh) {
  const auto has_triangular_faces = [](const CellBlock& block) {
    return block.shape == Shape::tetrahedron || block.shape == Shape::prism;
  };
  return std::ranges::any_of(mesh.blocks, has_triangular_faces) ? 3 : 2;
}

}  // namespace

int nearest_node(const Element& element, const Point& point) {
  const auto distance = [&](const Point& node) { return mesh_files::length(mesh_files::difference(node, point)); };
  return static_cast<int>(std::ranges::min_element(element.nodes(), {}, distance) - element.nodes().begin());
}

mesh_files::Jacobian cofactors(const mesh_files::Jacobian& jacobian) {
  const auto& [x, y, z] = jacobian;
  return {mesh_files::cross(y, z), mesh_files::cross(z, x), mesh_files::cross(x, y)};
}

const std::vector<Entity>& reference_entities(Shape shape) {
  static std::map<Shape, std::vector<Entity>> known;
  auto& entities = known[shape];
  if (entities.empty()) entities = find_entities(shape);
  return entities;
}

int entity_around(Shape shape, const Point& point) {
  Entity corners;
  for (int corner = 0; const double weight : Element::of(shape, 1).values(point)) {
    if (weight > 1e-10) corners.push_back(corner);
    ++corner;
  }
  const std::vector<Entity>& entities = reference_entities(shape);
  const auto has_them = [&](const Entity& entity) { return std::ranges::is_permutation(entity, corners); };
  return static_cast<int>(std::ranges::find_if(entities, has_them) - entities.begin());
}

EntityNumbers::EntityNumbers(const std::shared_ptr<const Mesh>& mesh)
    : space_(make_space(mesh, numbering_order(*mesh), 1)) {
  for (const CellBlock& block : mesh->blocks) {
    const Element& element = Element::of(block.shape, space_->order);
    Nodes& nodes = nodes_[static_cast<std::size_t>(block.shape)];
    nodes.in_entities.resize(reference_entities(block.shape).size() + 1);
    for (int node = 0; node < element.size(); ++node) {
      nodes.in_entities[entity_around(block.shape, element.nodes()[node])].push_back(node);
    }
    for (const Point& corner : Element::of(block.shape, 1).nodes()) {
      nodes.at_corners.push_back(nearest_node(element, corner));
    }
  }
}

const EntityNumbers::Nodes& EntityNumbers::nodes_of(std::int32_t cell) const {
  return nodes_[static_cast<std::size_t>(space_->mesh->shape(cell))];
}

// The nodes within an entity have one owner, so every rank stores them in the order of their global numbers.
std::int32_t EntityNumbers::of_entity(std::int32_t cell, int entity) const {
  const auto dofs = space_->cell_dofs[cell];
  std::int32_t lowest = std::numeric_limits<std::int32_t>::max();
  for (const int node : nodes_of(cell).in_entities[entity]) lowest = std::min(lowest, dofs[node]);
  return lowest;
}

std::int32_t EntityNumbers::of_corner(std::int32_t cell, int corner) const {
  return space_->cell_dofs[cell][nodes_of(cell).at_corners[corner]];
}

}  // namespace infem
