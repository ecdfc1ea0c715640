#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operators/assembler.hpp"
#include "operators/coarsening.hpp"
#include "solvers/algebraic_levels.hpp"
#include "solvers/multigrid.hpp"

namespace infem {

/// The levels of multigrid for one pattern: the operator in single precision, lower orders, coarser meshes, and AMG
/// where nothing is left to halve. It holds all that does not change with the coefficients.
class Hierarchy {
 public:
  /// Below what AMG takes over.
  enum class AmgBelow : std::uint8_t { first_level, order_one, coarsest_mesh };

  /// `sample` shows how anisotropic the operator is. On strongly stretched cells AMG takes over right below the first
  /// level, since only it can coarsen along the strong axes alone. Collective.
  Hierarchy(const StoredOperator& sample, AmgBelow amg);

  /// Throws SolveError if the coefficients span more than single precision holds. Collective.
  [[nodiscard]] std::shared_ptr<const Multigrid> make_cycle(const StoredOperator& stored) const;
  [[nodiscard]] std::string description() const;
  [[nodiscard]] bool has_coarser_meshes() const;
  [[nodiscard]] bool ends_in_amg() const;

 private:
  struct Level {
    Coarsening coarsening;  // from the level before
    Vector noise;
    std::shared_ptr<const Transfer> from_coarser;

    [[nodiscard]] const std::shared_ptr<const FieldSpace>& space() const { return coarsening.pattern()->space(); }
  };

  void add_level(const OperatorPattern& finer, const std::shared_ptr<const FieldSpace>& space, double factor);
  [[nodiscard]] bool upwinds() const;
  [[nodiscard]] bool needs_guide() const;
  [[nodiscard]] std::vector<AlgebraicLevel> levels_below(const StoredOperator& last, HostMatrix matrix) const;

  std::vector<Level> levels_;
  std::optional<Assembler> assembler_;  // of the last level
  std::vector<HostMatrix> halvings_;    // interpolations to the last level and below, from further halvings of a box
  NearNullSpace rigid_motions_;         // of the last level, if it may be a displacement
  double factor_ = 1;                   // brings the terms to order 1
  double free_count_ = 0;
  double stretch_ = 1;
  bool advects_ = false;
  Chebyshev::Options smoothing_ = {};
};

/// Whether products are faster with the assembled matrix: at order 1 on simplices it has fewer entries than the cells.
bool multiplies_assembled(const Space& space);

/// Whether a hierarchy for `sample` goes to AMG right below its first level. Collective.
bool is_too_stretched_to_smooth(const StoredOperator& sample);

/// Below order 1, on quadrilaterals or hexahedra. The plan of the run's memory has not counted it. Collective.
bool has_room_for_amg(const FieldSpace& field);

}  // namespace infem
