#pragma once

#include <memory>
#include <vector>

#include "mesh/files/cell_shape.hpp"
#include "mesh/space.hpp"

// Private to this layer.
namespace infem {

/// The corners of an edge or a face, in order around it, as nodes of the cell's linear element.
using Entity = std::vector<int>;

/// What a cell shares with others, but for its vertices: its faces as `reference_faces` has them, and in 3D then its
/// edges.
const std::vector<Entity>& reference_entities(Shape shape);

/// Which of those holds `point` in its interior. For the vertices and the cell's own interior, it is their count.
int entity_around(Shape shape, const Point& point);

/// Numbers for the vertices, edges and faces of a mesh. Each is that of a node within it of a continuous space, on
/// whose owner and global number the ranks already agree.
class EntityNumbers {
 public:
  /// Collective.
  explicit EntityNumbers(const std::shared_ptr<const Mesh>& mesh);

  /// Not all of its entries stand for something.
  [[nodiscard]] const IndexMap& map() const { return *space_->map; }
  [[nodiscard]] std::int32_t of_entity(std::int32_t cell, int entity) const;
  [[nodiscard]] std::int32_t of_corner(std::int32_t cell, int corner) const;

 private:
  struct Nodes {
    std::vector<std::vector<int>> in_entities;
    std::vector<int> at_corners;
  };
  [[nodiscard]] const Nodes& nodes_of(std::int32_t cell) const;

  std::shared_ptr<const Space> space_;
  std::array<Nodes, mesh_files::shape_count> nodes_;
};

/// The node of `element` that is nearest to `point`.
int nearest_node(const Element& element, const Point& point);

/// The transposed inverse times the determinant, which carries normals as `jacobian` carries tangents.
mesh_files::Jacobian cofactors(const mesh_files::Jacobian& jacobian);

}  // namespace infem
