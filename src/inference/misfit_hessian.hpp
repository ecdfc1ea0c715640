#pragma once

#include <span>
#include <vector>

#include "model/inverse_problem.hpp"

namespace infem {

/// The misfit's Hessian at one point, which must outlive it. Every method that computes is collective, and throws
/// SolveError.
class MisfitHessian {
 public:
  /// An action costs two incremental solves.
  MisfitHessian(const Linearization& point, HessianKind kind) : point_(&point), kind_(kind) {}
  /// The Gauss-Newton Hessian from one adjoint solve, to `tolerance`, and one vector for each datum. Its actions need
  /// no solve.
  MisfitHessian(const InverseProblem& problem, const Linearization& point, double tolerance);

  [[nodiscard]] int block_width() const { return sensitivities_.empty() ? point_->block_width() : 1; }
  [[nodiscard]] bool has_sensitivities() const { return !sensitivities_.empty(); }
  /// `responses`, if given, are empty and get a row for each direction: its products with the sensitivities if there
  /// are any, else its increments of the readings if the problem tells them.
  [[nodiscard]] std::vector<Vector> apply(std::span<const Vector> directions, double tolerance,
                                          std::vector<std::vector<double>>* responses = nullptr) const;
  [[nodiscard]] Vector apply(const Vector& direction, double tolerance) const;

 private:
  const Linearization* point_;
  HessianKind kind_;
  std::vector<Vector> sensitivities_;
};

}  // namespace infem
