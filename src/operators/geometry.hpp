#pragma once

#include <memory>
#include <string>

#include <map>
#include "form/expression.hpp"
#include "operators/field_space.hpp"

namespace infem {

/// A mesh as forms see it. Its coordinates are one more field, and the change of variables is part of the graph: in a
/// box it folds into numbers, and on curved cells it is computed at the points from that field's derivatives.
class Geometry {
 public:
  static constexpr const char* field_name = "(geometry)";

  Geometry(std::shared_ptr<const Mesh> mesh, std::shared_ptr<Device> device);

  [[nodiscard]] const std::shared_ptr<const Mesh>& mesh() const { return mesh_; }
  [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }
  [[nodiscard]] const Domain& cells() const { return cells_; }

  /// `density` times the measure, with every derivative along the axes of the reference cell, and with no coordinate,
  /// normal or measure left. `face` may be `whole_cell`.
  [[nodiscard]] form::Expr pull_back(const form::Expr& density, Shape shape, int face) const;

  // Made on first use: most forms on a box need neither.
  [[nodiscard]] const std::shared_ptr<const FieldSpace>& space() const;
  [[nodiscard]] const Vector& coordinates() const;

  /// A field that is given, not solved for: every form may read it without listing it.
  struct Known {
    std::shared_ptr<const FieldSpace> space;
    Vector values;  ///< with current ghosts
  };
  /// Adds it, or replaces its values. Collective.
  void set_known(const std::string& name, std::shared_ptr<const FieldSpace> space, Vector values);
  /// Null if there is none.
  [[nodiscard]] const Known* known(const std::string& name) const;

 private:
  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<Device> device_;
  Domain cells_;
  std::map<std::string, Known> known_;
  mutable std::shared_ptr<const FieldSpace> space_;
  mutable Vector coordinates_;
};

}  // namespace infem
