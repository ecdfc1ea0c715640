#pragma once

#include <memory>
#include <vector>

#include "device/index_map.hpp"
#include "mesh/mesh.hpp"

namespace infem {

/// Lagrange functions on a mesh, as plain arrays: continuous, or broken between the cells.
struct Space {
  std::shared_ptr<const Mesh> mesh;
  int order = 1;
  int components = 1;
  /// A rank's owned entries hold one component after the other.
  std::shared_ptr<const IndexMap> map;
  CellTable cell_dofs;     ///< [cell][component][node of the element]
  bool is_broken = false;  ///< no two cells share an entry, as always at order 0

  [[nodiscard]] const Element& element(std::int32_t cell) const { return Element::of(mesh->shape(cell), order); }
  [[nodiscard]] int component_of_owned(std::int32_t dof) const { return dof / (map->owned() / components); }
  /// Of each stored entry, in the user's coordinates.
  [[nodiscard]] std::vector<Point> node_coordinates() const;
  /// For each owned entry a random number of order 1 that does not depend on the ranks. Collective.
  [[nodiscard]] std::vector<double> noise() const;
  /// For each owned entry a key of its own that does not depend on the ranks. Collective.
  [[nodiscard]] std::vector<std::uint64_t> keys() const;
};

/// In a box, entries are numbered so that one node of neighbouring cells along x has consecutive numbers: kernels can
/// then load whole vectors and need no gather. Collective.
std::shared_ptr<const Space> make_space(std::shared_ptr<const Mesh> mesh, int order, int components);

/// Each cell has entries of its own, numbered cell by cell, so there are no ghosts. Collective.
std::shared_ptr<const Space> make_broken_space(std::shared_ptr<const Mesh> mesh, int order, int components);

/// The space of the mesh's own coordinates, private to this rank.
std::shared_ptr<const Space> make_geometry_space(std::shared_ptr<const Mesh> mesh);

}  // namespace infem
