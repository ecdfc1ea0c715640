#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "solvers/hierarchy.hpp"
#include "solvers/solver_kind.hpp"
#include "solvers/systems/field_inverse.hpp"
#include "solvers/systems/system_structure.hpp"

namespace infem {

/// What the structure of a system leaves open. The first choices are the cheapest for each iteration.
struct Tactics {
  /// A pressure's Schur complement is approximated by a commutator, not by a mass.
  bool commutes = false;
  /// Matrix-free multigrid has AMG in place of the coarser meshes.
  bool has_amg_below_order_one = false;

  bool operator==(const Tactics&) const = default;
};

/// All that the iterative solvers of one form's operators share, on the device of the solves. Every method that
/// computes is collective.
class SystemSetup {
 public:
  struct Block {
    std::shared_ptr<const HostMatrix> on_host;
    std::shared_ptr<const SparseMatrix> on_device;
  };
  /// The diagonals of a scalar Laplacian and of a mass matrix, on each component of a field.
  struct UnitDiagonals {
    std::vector<double> stiffness, mass;
  };

  /// `form` and `structure` must outlive it.
  SystemSetup(const SystemForm& form, const SystemStructure& structure, SolverKind kind,
              const std::shared_ptr<Device>& device);

  [[nodiscard]] const SystemForm& form() const { return form_; }
  [[nodiscard]] const SystemStructure& structure() const { return structure_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] const std::shared_ptr<const Layout>& layout(std::size_t field) const { return fields_[field].layout; }
  /// 1, and 0 at the fixed unknowns.
  [[nodiscard]] const Vector& is_free() const { return is_free_; }

  // As a `Concatenation` does, but in one pass each.
  [[nodiscard]] Vector part(const Vector& whole, std::size_t field) const;
  void set_part(Vector& whole, std::size_t field, const Vector& part) const;

  /// Of the system or of its transpose. One that never changes is made once.
  [[nodiscard]] Block block(const SystemOperator& system, std::size_t row, std::size_t column, bool is_transposed);
  [[nodiscard]] StoredOperator matrix_free(const SystemOperator& system, std::size_t field, bool is_transposed);
  /// For an operator that `matrix_free` gave.
  [[nodiscard]] const Hierarchy& hierarchy(const StoredOperator& sample, const Tactics& tactics);
  /// Frees the hierarchies that other tactics needed.
  void keep_only(const Tactics& tactics);
  [[nodiscard]] FieldInverses& inverses(std::size_t field) { return fields_[field].inverses; }
  /// Scaled to a unit diagonal.
  [[nodiscard]] const HostMatrix& unit_mass(std::size_t field);
  [[nodiscard]] const UnitDiagonals& unit_diagonals(std::size_t field);

  /// Whether the field's Schur complement can be approximated by a commutator.
  [[nodiscard]] bool can_commute(std::size_t field) const;
  /// Whether some hierarchy has coarser meshes, and there is room for AMG in their place.
  [[nodiscard]] bool can_move_to_amg() const;
  /// What preconditions each field.
  [[nodiscard]] std::string description(const Tactics& tactics) const;

 private:
  struct Field {
    std::shared_ptr<const Layout> layout;
    Buffer places;       // in the whole
    SparseRows placing;  // likewise, as a matrix
    FieldInverses inverses;
    // Made on first use.
    std::array<std::shared_ptr<const OperatorPattern>, 2> patterns{};  // of the operator and its transpose
    std::optional<HostMatrix> unit_mass{};
    std::optional<UnitDiagonals> unit_diagonals{};
  };

  [[nodiscard]] std::string description(std::size_t field, const Tactics& tactics) const;

  const SystemForm& form_;
  const SystemStructure& structure_;
  SolverKind kind_;
  std::shared_ptr<const Layout> layout_;
  Vector is_free_;
  std::vector<Field> fields_;
  std::map<std::tuple<std::size_t, std::size_t, bool>, Block> constant_blocks_;
  std::map<std::pair<const OperatorPattern*, bool>, Hierarchy> hierarchies_;  // also by `has_amg_below_order_one`
};

}  // namespace infem
