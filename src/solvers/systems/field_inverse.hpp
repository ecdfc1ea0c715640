#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "operators/systems/system_form.hpp"
#include "solvers/multigrid.hpp"
#include "solvers/systems/auxiliary_spaces.hpp"

namespace infem {

/// A cycle as an operator in double precision, for vectors of any size.
std::shared_ptr<const Operator> as_operator(std::shared_ptr<const Multigrid> cycle);

/// Makes approximate inverses of assembled matrices on one field's unknowns, and holds what they share. The inverse of
/// a symmetric matrix is symmetric. Its entries at fixed unknowns mean nothing. Every method is collective.
class FieldInverses {
 public:
  /// `field` must outlive this. `layout` is on the device of the solves.
  FieldInverses(const SystemField& field, std::shared_ptr<const Layout> layout, bool is_amg_alone)
      : field_(field), layout_(std::move(layout)), is_amg_alone_(is_amg_alone) {}

  /// Of a matrix without derivatives or terms on facets.
  [[nodiscard]] std::shared_ptr<const Operator> of_mass(const HostMatrix& matrix) const;
  /// Of a matrix like a Laplacian, in the sense of the field's family.
  [[nodiscard]] std::shared_ptr<const Operator> of_stiffness(HostMatrix matrix, bool symmetric);

 private:
  /// From each continuous space of the levels to the one above, from the top.
  [[nodiscard]] const std::vector<HostMatrix>& interpolations(bool symmetric);
  [[nodiscard]] std::shared_ptr<const Operator> multigrid(HostMatrix matrix, bool symmetric);

  const SystemField& field_;
  std::shared_ptr<const Layout> layout_;
  bool is_amg_alone_;
  // Made on first use.
  std::array<std::optional<std::vector<HostMatrix>>, 2> interpolations_;
  std::optional<AuxiliarySpaces> auxiliary_;
};

}  // namespace infem
