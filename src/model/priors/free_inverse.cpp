#include "model/priors/free_inverse.hpp"

#include "solvers/assembled_cycle.hpp"
#include "solvers/systems/matrix_algebra.hpp"

namespace infem {
namespace {

/// A held unknown keeps only its diagonal entry.
HostMatrix decoupled(const HostMatrix& matrix, const Vector& free) {
  const std::vector<double> is_free = at_columns(matrix, free.to_host());
  HostMatrix result;
  result.column_map = matrix.column_map;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const std::int32_t column = matrix.columns[k];
      if (column == row || is_free[row] * is_free[column] != 0) result.add(column, matrix.values[k]);
    }
    result.end_row();
  }
  return result;
}

class AlgebraicCycle final : public Preconditioner {
 public:
  AlgebraicCycle(const HostMatrix& matrix, const ParameterBlock& block) {
    std::vector<AlgebraicLevel> below = algebraic_levels(
        matrix, std::nullopt, {block.mesh().mesh().dimension, block.description().components, dense_size});
    std::vector<Multigrid::Level> levels;
    bottom_ = add_assembled_levels({matrix, block.layout(), false, {3, 10}}, below, levels);
    if (!levels.empty()) cycle_.emplace(std::move(levels), bottom_, 1);
  }

  [[nodiscard]] Precision precision() const override { return Precision::float64; }
  [[nodiscard]] double scale() const override { return 1; }
  [[nodiscard]] std::vector<Vector> apply(std::span<const Vector> residuals) const override {
    if (cycle_) return cycle_->apply(residuals);
    std::vector<Vector> results = uninitialized_block(residuals.size(), residuals.front().layout());
    bottom_.inverse->apply_block(residuals, results, {});
    return results;
  }

 private:
  Multigrid::Bottom bottom_;
  std::optional<Multigrid> cycle_;  // empty if the bottom is the whole
};

}  // namespace

PriorHessian::Product free_inverse(HostMatrix matrix, const Vector* free, const ParameterBlock& block) {
  if (free != nullptr) matrix = decoupled(matrix, *free);
  const std::int64_t size = block.layout()->map().global_size();
  if (block.faces() || size <= dense_size ||
      starts_direct(block.solver(), static_cast<double>(size), block.mesh().mesh().dimension, true, false)) {
    return
        [factors = std::make_shared<Factorization>(matrix, true)](const Vector& g) { return factors->solve(g, false); };
  }
  return [cycle = std::make_shared<AlgebraicCycle>(matrix, block),
          product = std::make_shared<SparseMatrix>(matrix, block.layout()->device()),
          mask = free != nullptr ? std::optional(*free) : std::nullopt](const Vector& g) {
    const KrylovOptions options{.tolerance = PriorHessian::inverse_tolerance};
    Vector x = std::move(conjugate_gradient(*product, *cycle, {&g, 1}, options).front().solution);
    if (mask) x.multiply_entries(1, x, *mask, 0);
    return x;
  };
}

}  // namespace infem
