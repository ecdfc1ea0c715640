#pragma once

#include <memory>

#include "model/dirichlet.hpp"
#include "model/terms.hpp"
#include "operators/bilinear_form.hpp"
#include "solvers/linear_solver.hpp"

namespace infem {

/// A state and the solver of the Jacobian A = L_pu there.
struct ForwardSolution {
  Vector state;
  std::shared_ptr<const LinearSolver> jacobian;
};

/// The multipliers of the PDE's equations and of its moving Dirichlet values, or their increments.
struct Adjoint {
  Vector values;
  Dirichlet::Reactions reactions;
};

/// The PDE and every derivative of it that inference needs, all derived from the user's residual. L(u, m, p) is that
/// residual with the adjoint p for its test function. `at` binds the fields that a method reads, by the names of
/// model/variables.hpp; a method binds the adjoints that it is given itself. Every method that computes is collective.
class Pde {
 public:
  /// `mesh` and `reporter` must outlive it.
  Pde(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
      const SolverPlan::Options& solver, Reporter& reporter);

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const std::shared_ptr<const FieldSpace>& state_space() const {
    return variables_.spaces.fields.at(variables_.state);
  }
  [[nodiscard]] const SolverPlan& solver_plan() const { return *solver_plan_; }
  [[nodiscard]] bool is_linear() const { return linear_; }
  [[nodiscard]] bool is_symmetric() const { return jacobian_.pattern()->is_symmetric(); }

  /// From now on, compute the Jacobian's coefficients in each product instead of storing them: slower, but it saves
  /// half of the memory. Only an iterative solver on the device of the kernels can.
  void recompute_coefficients(bool recompute) const { recompute_ = recompute; }

  /// One linear solve, or Newton's method with a line search. Throws SolveError; the first call throws InputError if
  /// the residual is not finite or nothing fixes the level of the state.
  [[nodiscard]] ForwardSolution solve(const FieldValues& parameters, const SolveOptions& options) const;

  /// How the state moves with the parameters' increments, for each binding of those.
  [[nodiscard]] std::vector<Vector> solve_increments(const LinearSolver& jacobian, std::vector<FieldValues> ats,
                                                     double tolerance) const;
  /// The multipliers that cancel each of the `loads` on the state.
  [[nodiscard]] std::vector<Adjoint> solve_adjoints(const LinearSolver& jacobian, const FieldValues& at,
                                                    std::vector<Vector> loads, SolveOptions options) const;

  // These add to each of the `loads`, with the binding and the multipliers of the same place in their lists.
  /// L_m
  void add_gradients(std::span<Loads> loads, const FieldValues& at, std::span<const Adjoint> adjoints) const;
  /// L_uu times the state's increment, plus L_um times the parameters'.
  void add_second_order_loads(std::span<Loads> loads, std::vector<FieldValues> ats, const Adjoint& adjoint) const;
  /// L_mu, L_mm and L_mp, each times its increment.
  void add_hessian_actions(std::span<Loads> loads, std::vector<FieldValues> ats, const Adjoint& adjoint,
                           std::span<const Adjoint> increments) const;

 private:
  class JacobianProduct;

  [[nodiscard]] FieldValues with_state(FieldValues at, const Vector& state) const;
  [[nodiscard]] Vector free_part(Vector load) const;
  /// `form` of the Jacobian or its transpose, times `x`.
  [[nodiscard]] Vector product(const LinearForm& form, FieldValues at, const Vector& x) const;

  [[nodiscard]] std::shared_ptr<const LinearSolver> linearize(const FieldValues& at, const Vector& residual) const;
  void require_solvable(const StoredOperator& jacobian, const Vector& residual) const;
  [[nodiscard]] ForwardSolution solve_linear(const FieldValues& at, SolveOptions options) const;
  [[nodiscard]] ForwardSolution solve_nonlinear(const FieldValues& at, Vector state, const SolveOptions& options) const;
  [[nodiscard]] ForwardSolution solve_by_continuation(const FieldValues& at, double tolerance) const;
  /// Takes the moving Dirichlet values into the state by a linear step, which leaves no kink beside the boundary.
  void follow_dirichlet_values(const FieldValues& at, Vector& state) const;

  const ModelMesh& mesh_;
  Reporter& reporter_;
  std::string origin_;
  std::optional<Continuation> continuation_;
  Variables variables_;
  Terms terms_;
  Dirichlet dirichlet_;
  bool linear_;
  Load residual_, increment_load_;
  Gradient gradient_, second_order_load_, hessian_action_;
  LinearForm jacobian_product_, transposed_product_;
  BilinearForm jacobian_;
  std::shared_ptr<SolverPlan> solver_plan_;
  mutable bool checked_ = false, pins_checked_ = false, recompute_ = false;
};

}  // namespace infem
