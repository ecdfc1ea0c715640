#include "operators/field_space.hpp"

#include <utility>

namespace infem {

FieldSpace::FieldSpace(std::shared_ptr<const Space> space, const std::shared_ptr<Device>& device)
    : space_(std::move(space)),
      layout_(std::make_shared<Layout>(device, space_->map)),
      kernels_(kernel_factory(device)) {}

std::shared_ptr<const Restriction> FieldSpace::restriction(const std::shared_ptr<const CellSet>& cells) const {
  for (const auto& [known, restriction] : restrictions_) {
    if (known == cells || known->cells == cells->cells) return restriction;
  }
  return restrictions_.emplace_back(cells, kernels_->restriction(*space_, *cells)).second;
}

FieldAccess FieldSpace::access(const std::shared_ptr<const CellSet>& cells, const Quadrature& rule) const {
  return {restriction(cells), make_basis(Element::of(cells->shape, space_->order), rule), space_->components};
}

}  // namespace infem
