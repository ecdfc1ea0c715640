#pragma once

#include <memory>

#include "model/description.hpp"
#include "model/field_values.hpp"
#include "operators/bilinear_form.hpp"
#include "operators/linear_form.hpp"
#include "solvers/linear_solver.hpp"

namespace infem {

/// A state and the solver of the Jacobian A = L_pu there.
struct ForwardSolution {
  Vector state;
  std::shared_ptr<const LinearSolver> jacobian;
};

/// The fields that the Lagrangian L(u, m, p) and its derivatives read; p is the adjoint. Those not needed may be null.
struct LagrangianFields {
  const Vector *state = nullptr, *parameter = nullptr, *adjoint = nullptr;
  const Vector *state_increment = nullptr, *direction = nullptr, *adjoint_increment = nullptr;
};

/// The PDE and every derivative of it that inference needs, all derived from the user's residual. Loads on the state's
/// space are zero at the Dirichlet entries. Every method that computes is collective.
class Pde {
 public:
  Pde(const PdeDescription& description, const std::shared_ptr<const Geometry>& geometry,
      const SolverPlan::Options& solver, Reporter& reporter);

  [[nodiscard]] const std::shared_ptr<const FieldSpace>& state_space() const;
  [[nodiscard]] const std::shared_ptr<const FieldSpace>& parameter_space() const;
  [[nodiscard]] const Constraints& constraints() const { return *dirichlet_.constraints; }
  [[nodiscard]] const SolverPlan& solver_plan() const { return *solver_plan_; }
  [[nodiscard]] bool is_linear() const { return linear_; }
  [[nodiscard]] bool is_symmetric() const { return jacobian_.pattern()->is_symmetric(); }

  /// From now on, compute the Jacobian's coefficients in each product instead of storing them: slower, but it saves
  /// half of the memory. Only an iterative solver on the device of the kernels can.
  void recompute_coefficients(bool recompute) const { recompute_ = recompute; }

  /// One linear solve, or Newton's method with a line search. Throws SolveError; the first call throws InputError if
  /// the residual is not finite or nothing fixes the level of the state.
  [[nodiscard]] ForwardSolution solve(const Vector& parameter, const Vector* guess, bool give_up_early) const;

  /// L_m
  [[nodiscard]] Vector gradient(const LagrangianFields& at) const;
  /// L_pm times the direction
  [[nodiscard]] Vector incremental_state_load(const LagrangianFields& at) const;
  /// L_uu times the state's increment, plus L_um times the direction
  [[nodiscard]] Vector incremental_adjoint_load(const LagrangianFields& at) const;
  /// L_mu, L_mm and L_mp, each times its increment
  [[nodiscard]] Vector hessian_action(const LagrangianFields& at) const;

 private:
  /// The names under which forms know the fields.
  struct Names {
    explicit Names(const PdeDescription& description);
    std::string state, parameter, adjoint, state_increment, direction, adjoint_increment, state_test, parameter_test;
  };
  struct Derivatives;
  class JacobianProduct;

  Pde(const PdeDescription& description, const Derivatives& derivatives, const SolverPlan::Options& solver,
      Reporter& reporter);
  [[nodiscard]] FieldValues bind(const LagrangianFields& at) const;
  [[nodiscard]] Vector state_load(const LinearForm& form, const LagrangianFields& at) const;
  [[nodiscard]] std::shared_ptr<const LinearSolver> linearize(const LagrangianFields& at, const Vector& residual) const;
  [[nodiscard]] ForwardSolution solve_linear(const Vector& parameter, const Vector* guess, bool give_up_early) const;
  [[nodiscard]] ForwardSolution solve_nonlinear(const Vector& parameter, const Vector* guess, bool give_up_early) const;

  Names names_;
  std::string origin_;
  FormSpaces spaces_;
  DirichletData dirichlet_;
  bool linear_;
  LinearForm residual_, gradient_, incremental_state_load_, incremental_adjoint_load_, hessian_action_;
  LinearForm jacobian_product_, transposed_product_;
  BilinearForm jacobian_;
  std::shared_ptr<SolverPlan> solver_plan_;
  mutable bool checked_ = false, recompute_ = false;
};

}  // namespace infem
