#include "mesh/entry_places.hpp"

namespace infem {

std::vector<EntryPlace> entry_places(const Space& space) {
  std::vector<EntryPlace> places(space.map->stored());
  for (const CellBlock& block : space.mesh->blocks) {
    const int nodes = Element::of(block.shape, space.order).size();
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const std::int32_t* dof = space.cell_dofs[cell].data();
      for (int component = 0; component < space.components; ++component) {
        for (int node = 0; node < nodes; ++node) {
          places[*dof++] = {cell, static_cast<std::int16_t>(component), static_cast<std::int16_t>(node)};
        }
      }
    }
  }
  return places;
}

NodePositions::NodePositions(const Space& space) : mesh_(space.mesh) {
  for (const CellBlock& block : mesh_->blocks) {
    shape_values_[static_cast<std::size_t>(block.shape)] =
        mesh_->shape_values(block.shape, Element::of(block.shape, space.order).nodes());
  }
}

}  // namespace infem
