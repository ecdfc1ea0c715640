#pragma once

#include <memory>

#include "model/description.hpp"
#include "model/inverse_problem.hpp"
#include "operators/integral.hpp"
#include "operators/linear_form.hpp"
#include "solvers/linear_solver.hpp"

namespace infem {

/// The priors built from A = gamma K + delta M + beta M_boundary: the laplacian, R = A, and the bilaplacian,
/// R = A M⁻¹ A. White noise is drawn at the quadrature points, so sampling stores no factor of any matrix.
class EllipticPrior final : public Prior {
 public:
  /// `solver` says how and where to solve. Collective.
  EllipticPrior(const PriorDescription& description, const std::shared_ptr<const Geometry>& geometry,
                const std::shared_ptr<const FieldSpace>& space, const SolverPlan::Options& solver, Reporter& reporter);

  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override;
  [[nodiscard]] Vector apply_covariance(const Vector& g) const override;
  [[nodiscard]] double variance(const Vector& b) const override;
  [[nodiscard]] Vector sample(std::uint64_t key) const override;

  /// Exact on affine cells. On others the volume ratio adds to the degree.
  static int quadrature_degree(int order, bool affine) { return 2 * order + (affine ? 0 : 2); }

  [[nodiscard]] Vector apply_mass(const Vector& v) const;
  [[nodiscard]] Vector solve_mass(const Vector& g) const { return mass_.solve(g); }

 private:
  EllipticPrior(const PriorDescription& description, const FormSpaces& spaces, const SolverPlan::Options& solver,
                Reporter& reporter);

  bool squared_;
  Vector mean_;
  LinearSolver elliptic_, mass_;
  LinearForm white_noise_;
};

}  // namespace infem
