#include "model/given/model_mesh.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "model/given/known_fields.hpp"
#include "model/given/piola.hpp"

namespace infem {

ModelMesh::ModelMesh(std::shared_ptr<const Mesh> mesh, const std::shared_ptr<Device>& device, MeshSource source,
                     std::vector<KnownField> known, std::vector<StateDescription> states)
    : geometry_(std::make_shared<Geometry>(std::move(mesh), device)),
      source_(std::move(source)),
      known_(std::move(known)),
      states_(std::move(states)) {}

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
  if (!coarser_) coarser_ = std::make_unique<ModelMesh>(mesh().coarser, geometry_->device(), source_, known_, states_);
  return coarser_->coarser(levels - 1);
}

std::shared_ptr<const FieldSpace> ModelMesh::make_space(int order, int components) const {
  return std::make_shared<FieldSpace>(infem::make_space(geometry_->mesh(), order, components), geometry_->device());
}

void ModelMesh::prepare(std::span<const form::Expr> expressions) const {
  for (const form::Symbol& symbol : form::symbols(expressions)) {
    const auto known = std::ranges::find(known_, symbol.name, &KnownField::name);
    const bool is_jacobian = symbol.name == jacobian_name;
    if (symbol.kind != form::Symbol::Kind::field || (known == known_.end() && !is_jacobian) ||
        on_host_.contains(symbol.name))
      continue;
    const auto field = std::make_shared<HostField>(is_jacobian ? make_jacobian_field(geometry_->mesh())
                                                               : make_known_field(*known, *this));
    const auto space = std::make_shared<FieldSpace>(field->space, geometry_->device());
    geometry_->set_known(
        symbol.name, space,
        Vector::from_host(space->layout(), std::span(field->values).first(field->space->map->owned())));
    on_host_[symbol.name] = field;
  }
}

form::Expr ModelMesh::on_carriers(const form::Expr& expression) const {
  form::Expr mapped = with_piola_maps(expression, states_, mesh());
  prepare({&mapped, 1});
  return mapped;
}

FieldValue ModelMesh::on_carriers(FieldValue value) const {
  for (form::Expr& component : value.components) component = on_carriers(component);
  return value;
}

form::Expr ModelMesh::on_face(const form::Expr& density, int face) const {
  return form::substitute(density, [&](const form::Symbol& symbol) -> std::optional<form::Expr> {
    if (!is<KnownField::FaceSize>(symbol)) return std::nullopt;
    return form::field(symbol.name, face, symbol.derivative);
  });
}

CellFunction ModelMesh::function(const FieldValue& value, HostFields fields) const {
  const FieldValue mapped = on_carriers(value);
  fields.insert(on_host_.begin(), on_host_.end());
  return {mapped.components, geometry_->mesh(), fields, value.origin};
}

bool ModelMesh::is_adjustable(std::span<const form::Expr> expressions) const {
  return std::ranges::any_of(form::symbols(expressions),
                             [&](const form::Symbol& symbol) { return is<KnownField::Adjustable>(symbol); });
}

Vector ModelMesh::uniform(const std::string& name, double value) const {
  if (geometry_->known(name) == nullptr) prepare(std::array{form::field(name)});
  Vector values = Vector::uninitialized(geometry_->known(name)->space->layout());
  values.fill(value);
  return values;
}

void ModelMesh::adjust(const std::string& name, double value) const {
  Vector values = uniform(name, value);
  geometry_->set_known(name, geometry_->known(name)->space, std::move(values));
}

}  // namespace infem
