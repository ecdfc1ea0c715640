#include "operators/systems/mirrors.hpp"

#include <algorithm>
#include <utility>

#include "form/calculus.hpp"
#include "form/tensor.hpp"
#include "operators/row_exchange.hpp"

namespace infem {
namespace {

/// The derivatives of side a's coordinates by side b's, [a][b], where the mirror matches their points.
form::Tensor inverse_reflection(const Mesh& mesh, int face) {
  const int dimension = mesh.dimension;
  if (!mesh.spacing) {
    return inv(grad(form::field_value(Mirrors::name_of(Geometry::field_name), dimension), dimension));
  }
  std::vector<form::Expr> entries = form::identity(dimension).entries();
  entries[reference_faces(mesh.blocks.front().shape)[face].axis() * (dimension + 1)] = -1;
  return {{dimension, dimension}, std::move(entries)};
}

}  // namespace

Mirrors::Mirrors(std::shared_ptr<const Geometry> geometry)
    : geometry_(std::move(geometry)), facets_(geometry_->mesh()) {}

std::shared_ptr<const FieldSpace> Mirrors::image_space(const Space& space) const {
  const int order = facets_.mirror_order(space.order);
  auto& known = image_spaces_[{order, space.components}];
  if (!known) {
    known = std::make_shared<FieldSpace>(make_broken_space(space.mesh, order, space.components), geometry_->device());
  }
  return known;
}

form::Expr Mirrors::on_side_a(const form::Expr& density, int face, FormSpaces& spaces) const {
  using Side = form::Symbol::Side;
  const Mesh& mesh = *geometry_->mesh();
  const auto add_image = [&](const std::string& field, const Space& space) {
    originals_[name_of(field)] = field;
    spaces.fields[name_of(field)] = image_space(space);
  };
  for (const form::Symbol& symbol : form::symbols({&density, 1})) {
    if (symbol.side != Side::b) continue;
    add_image(symbol.name, spaces.space_of(symbol.name)->space());
    if (symbol.derivative != form::Symbol::value && !mesh.spacing) {
      add_image(Geometry::field_name, coordinates().space->space());
    }
  }
  const form::Tensor inverse = inverse_reflection(mesh, face);
  return form::substitute(density, [&](const form::Symbol& symbol) -> std::optional<form::Expr> {
    if (symbol.side == Side::none) return std::nullopt;
    const std::string name = symbol.side == Side::a ? symbol.name : name_of(symbol.name);
    if (symbol.side == Side::a || symbol.derivative == form::Symbol::value) {
      return form::field(name, symbol.component, symbol.derivative);
    }
    return dot(grad(form::Tensor(form::field(name, symbol.component)), mesh.dimension), inverse)[symbol.derivative]
        .scalar();
  });
}

std::map<std::string, Vector> Mirrors::bind(const form::Expr& density, int face, const FormSpaces& spaces,
                                            const std::vector<std::string>& except, FieldValues& values) const {
  std::map<std::string, Vector> images;
  for (const form::Symbol& symbol : form::symbols({&density, 1})) {
    const auto original = originals_.find(symbol.name);
    if (original == originals_.end() || images.contains(symbol.name)) continue;
    const std::string& field = original->second;
    if (std::ranges::count(except, field) > 0) continue;
    images[symbol.name] = field == Geometry::field_name
                              ? reflect(*coordinates().space, face, coordinates().values)
                              : reflect(*spaces.space_of(field), face, vector_of(field, values, *geometry_));
    values[symbol.name] = &images[symbol.name];
  }
  return images;
}

const Mirrors::Reflection& Mirrors::reflection(const FieldSpace& space, int face) const {
  const std::pair key(space.shared_space(), face);
  if (const auto found = reflections_.find(key); found != reflections_.end()) return found->second;
  GlobalRows rows = facets_.mirror(space.space(), face);
  const auto map = map_with_ghosts(*space.space().map, rows.columns);
  HostMatrix matrix{map, std::move(rows.offsets), {}, std::move(rows.values)};
  matrix.columns.reserve(rows.columns.size());
  for (const std::int64_t column : rows.columns) matrix.columns.push_back(local_number(*map, column));
  const auto source = std::make_shared<Layout>(space.device(), map);
  return reflections_.emplace(key, Reflection{source, {matrix, source, image_space(space.space())->layout()}})
      .first->second;
}

Vector Mirrors::reflect(const FieldSpace& space, int face, const Vector& field) const {
  const auto& [source, map] = reflection(space, face);
  Vector copy = Vector::uninitialized(source);
  copy.assign(1, field);
  return map.apply(copy);
}

void Mirrors::add_transpose(const FieldSpace& space, int face, const Vector& on_images, Vector& load) const {
  load.add(1, reflection(space, face).map.apply_transpose(on_images));
}

const Geometry::Known& Mirrors::coordinates() const {
  if (coordinates_.space) return coordinates_;
  const Mesh& mesh = *geometry_->mesh();
  coordinates_.space = std::make_shared<FieldSpace>(
      make_broken_space(geometry_->mesh(), mesh.geometry_order, mesh.dimension), geometry_->device());
  std::vector<double> values(coordinates_.space->space().map->owned());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::int32_t* entry = coordinates_.space->space().cell_dofs[cell].data();
    for (int axis = 0; axis < mesh.dimension; ++axis) {
      for (const std::int32_t node : mesh.cell_nodes[cell]) values[*entry++] = mesh.nodes[node][axis];
    }
  }
  coordinates_.values = Vector::from_host(coordinates_.space->layout(), values);
  return coordinates_;
}

}  // namespace infem
