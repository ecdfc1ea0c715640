#include "operators/geometry.hpp"

#include <array>
#include <utility>

#include "form/calculus.hpp"

namespace infem {
namespace {

using form::Expr;
using form::Symbol;
using Matrix = std::array<std::array<Expr, 3>, 3>;

/// The derivatives of the reference coordinates by the physical ones, [reference][physical], and the volume ratio.
struct InverseMap {
  Matrix inverse;
  Expr determinant;
};

InverseMap inverse_map(const Mesh& mesh) {
  Matrix jacobian;  // the identity beyond the mesh's dimension
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      if (i >= mesh.dimension || j >= mesh.dimension) {
        jacobian[i][j] = i == j ? 1 : 0;
      } else if (mesh.spacing) {
        jacobian[i][j] = i == j ? (*mesh.spacing)[i] : 0;
      } else {
        jacobian[i][j] = form::field(Geometry::field_name, i, j);
      }
    }
  }
  const auto cofactor = [&](int i, int j) {
    const auto entry = [&](int down, int right) { return jacobian[(i + down) % 3][(j + right) % 3]; };
    return entry(1, 1) * entry(2, 2) - entry(1, 2) * entry(2, 1);
  };
  InverseMap map;
  for (int j = 0; j < 3; ++j) map.determinant = map.determinant + jacobian[0][j] * cofactor(0, j);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) map.inverse[j][i] = cofactor(i, j) / map.determinant;
  }
  return map;
}

}  // namespace

Geometry::Geometry(std::shared_ptr<const Mesh> mesh, std::shared_ptr<Device> device)
    : mesh_(std::move(mesh)), device_(std::move(device)), cells_(cell_domain(*mesh_)) {}

Expr Geometry::pull_back(const Expr& density, Shape shape, int face) const {
  const InverseMap map = inverse_map(*mesh_);
  const auto push_forward = [&](int axis, const auto& reference_component) {
    Expr sum;
    for (int i = 0; i < mesh_->dimension; ++i) sum = sum + map.inverse[i][axis] * reference_component(i);
    return sum;
  };
  Expr measure = Expr(Symbol{.kind = Symbol::Kind::weight, .name = {}}) * map.determinant;
  std::array<Expr, 3> normal;
  if (face != whole_cell) {
    const Point& reference_normal = reference_faces(shape)[face].normal;
    Expr squared_length;
    for (int axis = 0; axis < mesh_->dimension; ++axis) {
      normal[axis] = push_forward(axis, [&](int i) { return Expr(reference_normal[i]); });
      squared_length = squared_length + normal[axis] * normal[axis];
    }
    const Expr length = sqrt(squared_length);
    for (Expr& component : normal) component = component / length;
    measure = measure * length;
  }
  return measure * form::substitute(density, [&](const Symbol& symbol) -> std::optional<Expr> {
           switch (symbol.kind) {
             case Symbol::Kind::coordinate:
               return mesh_->origin[symbol.component] + form::field(field_name, symbol.component);
             case Symbol::Kind::normal:
               return normal[symbol.component];
             case Symbol::Kind::measure:
               return measure;
             case Symbol::Kind::field:
               if (symbol.derivative == Symbol::value) return std::nullopt;
               return push_forward(symbol.derivative,
                                   [&](int i) { return form::field(symbol.name, symbol.component, i); });
             default:
               return std::nullopt;
           }
         });
}

const std::shared_ptr<const FieldSpace>& Geometry::space() const {
  if (!space_) space_ = std::make_shared<FieldSpace>(make_geometry_space(mesh_), device_);
  return space_;
}

const Vector& Geometry::coordinates() const {
  if (!coordinates_.layout()) {
    std::vector<double> values;
    values.reserve(mesh_->dimension * mesh_->nodes.size());
    for (int axis = 0; axis < mesh_->dimension; ++axis) {
      for (const Point& node : mesh_->nodes) values.push_back(node[axis]);
    }
    coordinates_ = Vector::from_host(space()->layout(), values);
  }
  return coordinates_;
}

void Geometry::set_known(const std::string& name, std::shared_ptr<const FieldSpace> space, Vector values) {
  values.update_ghosts();
  known_[name] = {std::move(space), std::move(values)};
}

const Geometry::Known* Geometry::known(const std::string& name) const {
  const auto found = known_.find(name);
  return found == known_.end() ? nullptr : &found->second;
}

}  // namespace infem
