#pragma once

#include <memory>
#include <vector>

#include "model/inverse_problem.hpp"
#include "operators/bilinear_form.hpp"
#include "solvers/linear_solver.hpp"
#include "solvers/separable.hpp"

namespace infem {

/// A symmetric positive definite matrix on one parameter's unknowns. Everything here is collective.
class DefiniteOperator {
 public:
  virtual ~DefiniteOperator() = default;
  [[nodiscard]] virtual Vector multiply(const Vector& v) const = 0;
  /// To the relative `tolerance` in the matrix's own norm, or better.
  [[nodiscard]] virtual Vector solve(const Vector& g, double tolerance) const = 0;
  [[nodiscard]] Vector solve(const Vector& g) const { return solve(g, full_accuracy); }
  [[nodiscard]] virtual std::vector<Vector> solve_each(std::span<const Vector> gs, double tolerance) const {
    return one_by_one(gs, [&](const Vector& g) { return solve(g, tolerance); });
  }
};

std::unique_ptr<DefiniteOperator> diagonal_operator(Vector diagonal);

std::unique_ptr<DefiniteOperator> matrix_free_operator(const BilinearForm& form, SolverPlan::Options options,
                                                       Reporter& reporter);

/// For a `form` that has just these `terms`, on a space that suits `SeparableSolver`.
std::unique_ptr<DefiniteOperator> separable_operator(const BilinearForm& form, const SeparableTerms& terms);

/// The rows and columns for some of the owned `entries`, which `map` holds in this order.
HostMatrix submatrix(const HostMatrix& whole, const std::vector<std::int32_t>& entries, const IndexMap& map);

/// The rows and columns of `form` for some of its owned `entries`, which `layout` holds in this order. It is
/// factorised on the host, which is cheap for the entries of a line or a surface.
std::unique_ptr<DefiniteOperator> submatrix_operator(const BilinearForm& form, const std::vector<std::int32_t>& entries,
                                                     const std::shared_ptr<const Layout>& layout);

}  // namespace infem
