#pragma once

#include <memory>
#include <vector>

#include "model/given/model_mesh.hpp"
#include "model/variables.hpp"
#include "operators/concatenation.hpp"
#include "operators/systems/field_unknowns.hpp"

namespace infem {

/// The name of the multiplier that holds the mean of a state.
inline std::string multiplier_name(const std::string& state) { return "(multiplier of " + state + ")"; }

/// All the state's fields as one vector, followed by the multipliers of their means. Every method that computes is
/// collective.
class StateSpace {
 public:
  StateSpace(const std::vector<StateDescription>& states, const ModelMesh& mesh);

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return whole_.layout(); }
  [[nodiscard]] std::size_t size() const { return fields_.size(); }
  [[nodiscard]] const FieldUnknowns& operator[](std::size_t field) const { return *fields_[field]; }
  [[nodiscard]] const std::vector<std::shared_ptr<const FieldUnknowns>>& fields() const { return fields_; }

  [[nodiscard]] Vector part(const Vector& whole, std::size_t field) const { return whole_.part(whole, field); }
  /// The vector with `make(i)` for each field i.
  [[nodiscard]] Vector join(const std::function<Vector(std::size_t)>& make) const { return whole_.join(make); }
  /// `part` in one field, and zero in the others.
  [[nodiscard]] Vector only(std::size_t field, const Vector& part) const;
  /// Of each field.
  [[nodiscard]] std::vector<double> largest_magnitudes(const Vector& whole) const;
  /// Rough numbers that do not depend on the ranks, for fields that are their own carriers.
  [[nodiscard]] Vector noise() const;

  [[nodiscard]] Carriers carriers(const Vector& whole) const;
  /// The transpose, of the state's part of `loads`.
  [[nodiscard]] Vector take(Loads& loads) const;

 private:
  std::vector<std::shared_ptr<const FieldUnknowns>> fields_;
  Concatenation whole_;
};

}  // namespace infem
