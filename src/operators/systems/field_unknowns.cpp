#include "operators/systems/field_unknowns.hpp"

#include <algorithm>
#include <utility>

namespace infem {

FieldUnknowns::FieldUnknowns(std::string name, const std::shared_ptr<const Mesh>& mesh,
                             const std::shared_ptr<Device>& device, Family family, int order, int components)
    : name_(std::move(name)),
      family_(family),
      carrier_(std::make_shared<FieldSpace>(
          (family == Family::h1 ? make_space : make_broken_space)(mesh, order, components), device)) {
  layout_ = carrier_->layout();
  if (!is_vector_family(family)) return;
  vector_space_ = std::make_shared<VectorSpace>(mesh, family, order);
  layout_ = std::make_shared<Layout>(device, vector_space_->map());
  embedding_.emplace(embedding_matrix(), layout_, carrier_->layout());
}

FieldUnknowns FieldUnknowns::constant(std::string name, const std::shared_ptr<const Mesh>& mesh,
                                      const std::shared_ptr<Device>& device) {
  const int owned = mesh->communicator.rank() == 0 ? 1 : 0;
  FieldUnknowns field;
  field.name_ = std::move(name);
  field.is_constant_ = true;
  field.carrier_ = std::make_shared<FieldSpace>(make_space(mesh, 0, 1), device);
  field.layout_ = std::make_shared<Layout>(
      device, std::make_shared<IndexMap>(mesh->communicator, owned, std::vector<std::int64_t>(1 - owned, 0)));
  field.embedding_.emplace(field.embedding_matrix(), field.layout_, field.carrier_->layout());
  return field;
}

HostMatrix FieldUnknowns::embedding_matrix() const {
  const Space& space = carrier_->space();
  HostMatrix matrix;
  matrix.column_map = layout_->shared_map();
  for (int component = 0; component < space.components; ++component) {
    for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
      if (is_constant_) {
        matrix.add(0, 1);
        matrix.end_row();
        continue;
      }
      const std::vector<BasisEntry> basis = vector_space_->basis(cell);
      const auto dofs = vector_space_->cell_dofs()[cell];
      const int nodes = static_cast<int>(space.cell_dofs[cell].size()) / space.components;
      auto term = std::ranges::lower_bound(basis, component * nodes, {}, &BasisEntry::carrier_entry);
      for (int entry = component * nodes; entry < (component + 1) * nodes; ++entry) {
        for (; term != basis.end() && term->carrier_entry == entry; ++term)
          matrix.add(dofs[term->function], term->value);
        matrix.end_row();
      }
    }
  }
  return matrix;
}

Vector FieldUnknowns::to_carrier(Vector unknowns) const {
  return embedding_ ? embedding_->apply(unknowns) : std::move(unknowns);
}

Vector FieldUnknowns::from_carrier(Vector load) const {
  return embedding_ ? embedding_->apply_transpose(load) : std::move(load);
}

}  // namespace infem
