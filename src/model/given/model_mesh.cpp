#include "model/given/model_mesh.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "model/given/known_fields.hpp"

namespace infem {

ModelMesh::ModelMesh(std::shared_ptr<const Mesh> mesh, const std::shared_ptr<Device>& device, MeshSource source,
                     std::vector<KnownField> known)
    : geometry_(std::make_shared<Geometry>(std::move(mesh), device)),
      source_(std::move(source)),
      known_(std::move(known)) {}

CellPoint ModelMesh::in_root(CellPoint point) const {
  const Mesh* level = &mesh();
  for (; level->coarser; level = level->coarser.get()) point = level->in_parent(point);
  return {static_cast<std::int32_t>(level->cell_ids[point.cell]), point.reference};
}

std::int32_t ModelMesh::root_cell(std::int32_t cell) const {
  const Mesh* level = &mesh();
  for (; level->coarser; level = level->coarser.get()) cell = level->parents[cell];
  return static_cast<std::int32_t>(level->cell_ids[cell]);
}

const ModelMesh& ModelMesh::coarser(int levels) const {
  if (levels == 0) return *this;
  if (!coarser_) coarser_ = std::make_unique<ModelMesh>(mesh().coarser, geometry_->device(), source_, known_);
  return coarser_->coarser(levels - 1);
}

std::shared_ptr<const FieldSpace> ModelMesh::make_space(int order, int components) const {
  return std::make_shared<FieldSpace>(infem::make_space(geometry_->mesh(), order, components), geometry_->device());
}

void ModelMesh::prepare(std::span<const form::Expr> expressions) const {
  for (const form::Symbol& symbol : form::symbols(expressions)) {
    const auto known = std::ranges::find(known_, symbol.name, &KnownField::name);
    if (symbol.kind != form::Symbol::Kind::field || known == known_.end() || on_host_.contains(symbol.name)) continue;
    const auto field = std::make_shared<HostField>(make_known_field(*known, *this));
    const auto space = std::make_shared<FieldSpace>(field->space, geometry_->device());
    geometry_->set_known(
        symbol.name, space,
        Vector::from_host(space->layout(), std::span(field->values).first(field->space->map->owned())));
    on_host_[symbol.name] = field;
  }
}

CellFunction ModelMesh::function(const FieldValue& value, HostFields fields) const {
  prepare(value.components);
  fields.insert(on_host_.begin(), on_host_.end());
  return {value.components, geometry_->mesh(), fields, value.origin};
}

bool ModelMesh::is_adjustable(std::span<const form::Expr> expressions) const {
  return std::ranges::any_of(form::symbols(expressions), [&](const form::Symbol& symbol) {
    const auto known = std::ranges::find(known_, symbol.name, &KnownField::name);
    return known != known_.end() && std::holds_alternative<KnownField::Adjustable>(known->source);
  });
}

void ModelMesh::adjust(const std::string& name, double value) const {
  prepare(std::array{form::field(name)});
  const std::shared_ptr<const FieldSpace> space = geometry_->known(name)->space;
  Vector values = Vector::uninitialized(space->layout());
  values.fill(value);
  geometry_->set_known(name, space, std::move(values));
}

}  // namespace infem
