#pragma once

#include <array>
#include <memory>

#include "model/state/jacobian.hpp"

namespace infem {

/// States and the solver of the Jacobian A = L_pu, which is the same at all.
struct ForwardSolutions {
  std::vector<Vector> states;
  std::shared_ptr<const OperatorSolver> jacobian;
};

/// The multipliers of the PDE's equations and of its moving Dirichlet values, or their increments.
struct Adjoint {
  Vector values;
  Reactions reactions;
};

/// The PDE, or one time step of it, and every derivative that inference needs, all derived from the user's residual.
/// L(u, m, p) is that residual with the adjoint p for its test function. `at` binds the fields that a method reads, by
/// the names of model/variables.hpp; a method binds the adjoints that it is given itself. Every method that computes is
/// collective.
class Pde {
 public:
  /// `mesh` and `reporter` must outlive it.
  Pde(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
      const SolverPlan::Options& solver, Reporter& reporter);
  Pde(const Pde&) = delete;
  Pde& operator=(const Pde&) = delete;

  [[nodiscard]] const Variables& variables() const { return variables_; }
  [[nodiscard]] const StateSpace& state_space() const { return states_; }
  [[nodiscard]] const SolverStatus& solver_plan() const { return jacobian_->status(); }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] const Terms& jacobian_terms() const { return jacobian_terms_; }
  [[nodiscard]] const Dirichlet& dirichlet() const { return dirichlet_; }
  /// In the state, at all times.
  [[nodiscard]] bool is_linear() const;
  [[nodiscard]] bool is_symmetric() const { return jacobian_->is_symmetric(); }

  /// From now on, compute the Jacobian's coefficients in each product instead of storing them: slower, but it saves
  /// half of the memory. Only an iterative solver of one H1 field, on the device of the kernels, can.
  void recompute_coefficients(bool recompute) const { recompute_ = recompute; }
  [[nodiscard]] bool recomputes_coefficients() const { return recompute_; }

  /// For each binding of the inputs, one linear solve or Newton's method with a line search. There is one of the
  /// `guesses` for each, or none. Several must have one Jacobian, which may be given if it does not hold the state.
  /// Throws SolveError; the first call throws InputError if the residual is not finite or nothing fixes the level of
  /// the state.
  [[nodiscard]] ForwardSolutions solve(std::span<const FieldValues> ats, std::span<const Vector* const> guesses,
                                       std::shared_ptr<const OperatorSolver> jacobian,
                                       const SolveOptions& options) const;
  /// A state that may miss the Dirichlet values, as a guess for `solve`.
  [[nodiscard]] Vector with_fixed_entries(const FieldValues& at, const Vector& state) const;
  /// At a solution, which `at` binds.
  [[nodiscard]] std::shared_ptr<const OperatorSolver> jacobian_at(const FieldValues& at) const;

  /// How the state moves with the inputs' increments, for each binding of those.
  [[nodiscard]] std::vector<Vector> solve_increments(const OperatorSolver& jacobian, std::vector<FieldValues> ats,
                                                     double tolerance) const;
  /// The multipliers that cancel each of the `loads` on the state.
  [[nodiscard]] std::vector<Adjoint> solve_adjoints(const OperatorSolver& jacobian, const FieldValues& at,
                                                    std::vector<Vector> loads, SolveOptions options) const;

  // These add to each of the `loads`, with the binding and the multipliers of the same place in their lists.
  // Here m stands for all the inputs.
  /// L_m
  void add_gradients(std::span<Loads> loads, std::vector<FieldValues> ats, std::span<const Adjoint> adjoints) const;
  /// L_uu times the state's increment, plus L_um times the inputs'.
  void add_second_order_loads(std::span<Loads> loads, std::vector<FieldValues> ats,
                              std::span<const Adjoint* const> adjoints) const;
  /// L_mu, L_mm and L_mp, each times its increment.
  void add_hessian_actions(std::span<Loads> loads, std::vector<FieldValues> ats,
                           std::span<const Adjoint* const> adjoints, std::span<const Adjoint> increments) const;

 private:
  struct Solution {
    Vector state;
    std::shared_ptr<const OperatorSolver> jacobian;
  };
  struct OneStep {
    PdeDescription description;
  };
  Pde(const OneStep& step, const ModelMesh& mesh, const ParameterSpace& parameters, const SolverPlan::Options& solver,
      Reporter& reporter);

  /// Binds each multiplier in the `ats` of its place, for as long as the result lives.
  [[nodiscard]] std::vector<Carriers> bind(std::span<const Adjoint* const> adjoints, std::span<FieldValues> ats) const;

  // `at` holds the inputs alone.
  [[nodiscard]] Vector residual(const FieldValues& at, const Vector& state) const;
  [[nodiscard]] std::shared_ptr<const OperatorSolver> linearize(const FieldValues& at, const Vector& state,
                                                                const Vector& residual) const;
  /// The size of a Newton step relative to the state, in the field where that is largest.
  [[nodiscard]] double relative_change(const FieldValues& at, const Vector& state, const Vector& step) const;

  [[nodiscard]] Vector free_part(Vector load) const;
  /// Of the Jacobian or its transpose, with the rows and columns of the fixed entries.
  [[nodiscard]] Vector product(const FieldValues& at, const Vector& x, bool is_transposed = false) const;
  [[noreturn]] void refuse(const std::string& fault) const;
  [[nodiscard]] ForwardSolutions solve_linear(std::span<const FieldValues> ats, std::span<const Vector* const> guesses,
                                              std::shared_ptr<const OperatorSolver> jacobian,
                                              SolveOptions options) const;
  [[nodiscard]] Solution solve_nonlinear(const FieldValues& at, Vector state, const SolveOptions& options) const;
  [[nodiscard]] Solution solve_by_continuation(const FieldValues& at, double tolerance) const;
  /// Takes the moving Dirichlet values into the state by a linear step, which leaves no kink beside the boundary.
  void follow_dirichlet_values(const FieldValues& at, Vector& state) const;

  const ModelMesh& mesh_;
  Reporter& reporter_;
  std::string origin_;
  std::optional<Continuation> continuation_;
  StateSpace states_;
  Variables variables_;
  Terms terms_, jacobian_terms_;
  Dirichlet dirichlet_;
  bool linear_;  // in the state that it solves for
  StateLoad residual_, increment_load_;
  Gradient gradient_, second_order_load_, hessian_action_;
  std::unique_ptr<const Jacobian> jacobian_;
  mutable std::array<std::optional<StateLoad>, 2> products_;  // of the Jacobian and its transpose; made on first use
  mutable bool checked_ = false, pins_checked_ = false, recompute_ = false;
};

}  // namespace infem
