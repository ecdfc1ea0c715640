#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "solvers/krylov.hpp"
#include "solvers/systems/block_preconditioner.hpp"

namespace infem {

/// A Krylov solver for one system or its transpose. Its vectors have the layout of the set-up. Every method that
/// computes is collective.
class IterativeSystem {
 public:
  /// `setup` must outlive it. Throws SolveError.
  IterativeSystem(SystemSetup& setup, const SystemOperator& system, bool is_transposed, const Tactics& tactics);

  [[nodiscard]] const Tactics& tactics() const { return tactics_; }
  /// CG serves a single symmetric field, and GMRES all else.
  static bool takes_cg(const SystemForm& form) { return form.fields().size() == 1 && form.is_symmetric(); }

  /// The tolerance of GMRES is on the scaled residual, for each group of fields against its own load.
  [[nodiscard]] KrylovResult solve(const Vector& load, KrylovOptions options) const;

  /// A load that no singular system can meet.
  [[nodiscard]] Vector noise() const;
  /// Throws SolveError if `solution` is too large for that load to be trusted.
  void require_moderate(const Vector& solution) const;

 private:
  class Weighted;

  /// With `between_groups`, only by the blocks that join different groups.
  [[nodiscard]] Vector multiply(const Vector& x, Vector y, bool between_groups = false) const;
  /// For each field, the size of what drives its group: the load, or the other groups' share of `solution`.
  [[nodiscard]] std::vector<double> group_loads(const Vector& load, const Vector& solution) const;
  [[nodiscard]] KrylovResult weighted_gmres(const Vector& load, const Vector& weights, KrylovOptions options) const;
  [[nodiscard]] KrylovResult gmres_by_groups(const Vector& load, KrylovOptions options) const;
  /// Turns a `result` that has converged into a stall, if its true residual belies that.
  void check_residual(const Vector& load, double tolerance, KrylovResult& result) const;

  const SystemSetup& setup_;
  Tactics tactics_;
  std::vector<std::shared_ptr<const Operator>> diagonal_blocks_;
  std::vector<std::vector<std::shared_ptr<const SparseMatrix>>> couplings_;  // null on the diagonal
  std::optional<BlockPreconditioner> preconditioner_;
  Vector row_factors_, column_factors_;
  mutable bool has_cg_failed_ = false;  // then the operator is not definite, and GMRES takes its solves
};

}  // namespace infem
