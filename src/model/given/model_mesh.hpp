#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "model/description.hpp"
#include "model/given/cell_function.hpp"
#include "operators/geometry.hpp"

namespace infem {

/// One level of a mesh on a device, with the fields that the user has given on it. Those are made when an expression
/// first needs them, so every rank must ask for the same expressions.
class ModelMesh {
 public:
  /// `mesh` is a level of what `source` makes.
  ModelMesh(std::shared_ptr<const Mesh> mesh, const std::shared_ptr<Device>& device, MeshSource source,
            std::vector<KnownField> known, std::vector<StateDescription> states = {});

  [[nodiscard]] const Mesh& mesh() const { return *geometry_->mesh(); }
  [[nodiscard]] std::shared_ptr<const Geometry> geometry() const { return geometry_; }
  /// Null for a box.
  [[nodiscard]] const RootMesh* root() const { return source_.root(); }
  /// The same place in the root mesh, whose number the cell then has.
  [[nodiscard]] CellPoint in_root(CellPoint point) const;
  [[nodiscard]] std::int32_t root_cell(std::int32_t cell) const;
  /// There must be such a level. It lives as long as this one.
  [[nodiscard]] const ModelMesh& coarser(int levels) const;

  /// Collective, like all the methods below.
  [[nodiscard]] std::shared_ptr<const FieldSpace> make_space(int order, int components) const;

  /// Makes the known fields in `expressions` ready for forms. Throws InputError where one has no value.
  void prepare(std::span<const form::Expr> expressions) const;
  /// From the user's components of the states to those of their carriers, and prepared. Once for each expression.
  [[nodiscard]] form::Expr on_carriers(const form::Expr& expression) const;
  [[nodiscard]] FieldValue on_carriers(FieldValue value) const;
  /// With the size of this reference face, if it holds a face's size.
  [[nodiscard]] form::Expr on_face(const form::Expr& density, int face) const;
  /// Of the user's components. `fields` are the carriers that it may read besides the known fields.
  [[nodiscard]] CellFunction function(const FieldValue& value, HostFields fields = {}) const;

  /// Whether `symbol` is of a known field with such a source.
  template <class Source>
  [[nodiscard]] bool is(const form::Symbol& symbol) const {
    const auto known = std::ranges::find(known_, symbol.name, &KnownField::name);
    return known != known_.end() && std::holds_alternative<Source>(known->source);
  }
  /// Whether one of the expressions holds an adjustable field.
  [[nodiscard]] bool is_adjustable(std::span<const form::Expr> expressions) const;
  /// A value of an adjustable field, for a form to read in place of the field's own.
  [[nodiscard]] Vector uniform(const std::string& name, double value) const;
  /// For all forms. Functions on the host keep the field's own value.
  void adjust(const std::string& name, double value) const;

 private:
  std::shared_ptr<Geometry> geometry_;
  MeshSource source_;
  std::vector<KnownField> known_;
  std::vector<StateDescription> states_;
  mutable HostFields on_host_;
  mutable std::unique_ptr<ModelMesh> coarser_;
};

}  // namespace infem
