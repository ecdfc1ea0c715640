#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mesh/families/vector_space.hpp"
#include "operators/field_space.hpp"
#include "operators/linear_map.hpp"

namespace infem {

/// The unknowns of one field of a system. Forms see the field as its carrier, which is an ordinary Lagrange field.
/// Every method that computes is collective.
class FieldUnknowns {
 public:
  /// H(curl) and H(div) have a component for each axis.
  FieldUnknowns(std::string name, const std::shared_ptr<const Mesh>& mesh, const std::shared_ptr<Device>& device,
                Family family, int order, int components);
  /// One number for the whole mesh, such as the multiplier of a constraint. Its family is L2, and the first rank owns
  /// it.
  static FieldUnknowns constant(std::string name, const std::shared_ptr<const Mesh>& mesh,
                                const std::shared_ptr<Device>& device);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Family family() const { return family_; }
  [[nodiscard]] bool is_constant() const { return is_constant_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const std::shared_ptr<const FieldSpace>& carrier() const { return carrier_; }
  /// Null unless the family is H(curl) or H(div).
  [[nodiscard]] const std::shared_ptr<const VectorSpace>& vector_space() const { return vector_space_; }

  /// As H1 and L2 are.
  [[nodiscard]] bool is_its_carrier() const { return !embedding_; }
  /// From the stored unknowns to the entries of the carrier, unless it is its carrier.
  [[nodiscard]] HostMatrix embedding_matrix() const;
  [[nodiscard]] Vector to_carrier(Vector unknowns) const;
  /// The transpose.
  [[nodiscard]] Vector from_carrier(Vector load) const;

 private:
  FieldUnknowns() = default;

  std::string name_;
  Family family_ = Family::l2;
  bool is_constant_ = false;
  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<const FieldSpace> carrier_;
  std::shared_ptr<const VectorSpace> vector_space_;
  std::optional<LinearMap> embedding_;
};

}  // namespace infem
