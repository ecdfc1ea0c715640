#pragma once

#include <memory>
#include <vector>

#include "solvers/systems/system_scaling.hpp"
#include "solvers/systems/system_setup.hpp"

namespace infem {

/// A system's blocks on the device of the solves, with what its set-up reads of them on the host.
struct SystemBlocks {
  /// Collective.
  SystemBlocks(SystemSetup& setup, const SystemOperator& system, bool is_transposed);

  std::vector<std::vector<SystemSetup::Block>> assembled;          ///< [row][column]
  std::vector<std::shared_ptr<const StoredOperator>> matrix_free;  ///< in place of a diagonal one
  FieldArrays diagonals;                                           ///< of the diagonal blocks, or zeros

  /// Null if the field has no block on the diagonal.
  [[nodiscard]] std::shared_ptr<const Operator> diagonal_block(std::size_t field) const;
  /// Collective.
  [[nodiscard]] SystemScaling scaling(const SystemSetup& setup) const;
};

/// One sweep of block Gauss-Seidel over the fields, each with an approximate inverse of its block or of its Schur
/// complement. Constraints come before their primals, which for a saddle point is the upper triangular factor.
class BlockPreconditioner final : public Operator {
 public:
  /// `setup` must outlive it. Collective.
  BlockPreconditioner(SystemSetup& setup, const SystemBlocks& blocks, const SystemScaling& scaling,
                      const Tactics& tactics);

  void apply(const Vector& x, Vector& y) const override;

 private:
  /// A multiplier takes up the mean of its field's load, and the field's level then meets the constraint.
  struct Mean {
    std::size_t multiplier, field;
    Vector ones, unit;  // of the field and of the multiplier
    double column_sum, row_sum;
  };

  [[nodiscard]] HostMatrix schur_complement(SystemSetup& setup, const SystemBlocks& blocks,
                                            const SystemScaling& scaling, const FieldArrays& diagonals,
                                            std::size_t field) const;
  [[nodiscard]] double mass_factor(const SystemScaling& scaling, std::size_t field, std::size_t primal,
                                   const HostMatrix& mass) const;
  void add_mean(std::size_t multiplier);
  /// The field's part of `load`, less the products with those `solutions` that are known.
  [[nodiscard]] Vector remainder(const Vector& load, std::size_t field, const std::vector<Vector>& solutions) const;
  [[nodiscard]] Vector multiply(std::size_t row, std::size_t column, const Vector& x) const;

  const SystemSetup& setup_;
  std::vector<std::vector<std::shared_ptr<const SparseMatrix>>> couplings_;
  std::vector<std::shared_ptr<const Operator>> inverses_;
  std::vector<std::size_t> sweep_;  // without the multipliers
  std::vector<Mean> means_;
};

}  // namespace infem
