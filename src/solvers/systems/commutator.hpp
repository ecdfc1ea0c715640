#pragma once

#include <memory>
#include <vector>

#include "solvers/systems/system_setup.hpp"

namespace infem {

/// Weighted BFBT (Rudi, Stadler and Ghattas, 2017): for the Schur complement S = -B A⁻¹ G,
///
///     S⁻¹ ≈ -L⁻¹ B C⁻¹ A C⁻¹ G L⁻¹,  L = B C⁻¹ G,
///
/// where C is the velocity's lumped mass times the root of the viscosity. Unlike a mass matrix it sees all of A: steep
/// viscosities, advection and drag.
class Commutator final : public Operator {
 public:
  /// For the field `pressure`. `diagonal` is that of A, from which the viscosity is read. Collective.
  Commutator(SystemSetup& setup, std::size_t pressure, const SystemSetup::Block& divergence,
             const SystemSetup::Block& gradient, std::shared_ptr<const Operator> velocity_block,
             const std::vector<double>& diagonal);

  void apply(const Vector& x, Vector& y) const override;

 private:
  std::shared_ptr<const Operator> divergence_, gradient_, velocity_block_, laplacian_inverse_;
  Vector inverse_weights_;
};

}  // namespace infem
