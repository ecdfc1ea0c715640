#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/reporter.hpp"
#include "solvers/direct.hpp"
#include "solvers/hierarchy.hpp"
#include "solvers/krylov.hpp"
#include "solvers/solver.hpp"
#include "solvers/solver_kind.hpp"

namespace infem {

/// How the operators of one pattern are solved, and all that their solvers share.
class SolverPlan final : public SolverStatus {
 public:
  struct Options {
    SolverKind kind = SolverKind::automatic;
    std::shared_ptr<Device> device;  ///< where the solves are to run
    std::string name;                ///< of the operator, for messages
    bool is_mass_matrix = false;     ///< then its diagonal is preconditioner enough
  };

  /// `reporter` must outlive the plan. Collective.
  SolverPlan(std::shared_ptr<const OperatorPattern> pattern, Options options, Reporter& reporter);

  [[nodiscard]] std::string description() const override;
  [[nodiscard]] bool is_direct() const override { return direct_ && !tries_cycle_first_; }
  [[nodiscard]] std::size_t block_width() const override;
  [[nodiscard]] std::shared_ptr<Device> device() const override { return direct_ ? cpu_device() : options_.device; }
  void expect_few_solves(bool expects) const override;

 private:
  friend class LinearSolver;

  [[nodiscard]] const Assembler& assembler();

  std::shared_ptr<const OperatorPattern> pattern_;
  Options options_;
  Reporter& reporter_;
  bool direct_;
  mutable bool tries_cycle_first_ = false;  // in a trial solve of a direct plan
  // Made on first use. The arrays are for the operator and its transpose.
  std::optional<Assembler> assembler_;
  AnalysisCache analysis_;
  std::array<std::shared_ptr<const OperatorPattern>, 2> solved_patterns_;
  std::array<std::optional<Hierarchy>, 2> hierarchies_;
  Hierarchy::AmgBelow amg_;
  int patience_ = 160;    // iterations of a solve that gives up early; it grows with what the others take
  double slow_pace_ = 3;  // in iterations a digit; beyond it, AMG is tried in place of the coarser meshes
};

/// Solves with one operator or its transpose. The factorisation or preconditioner is made at the first solve.
class LinearSolver final : public OperatorSolver {
 public:
  LinearSolver(std::shared_ptr<SolverPlan> plan, StoredOperator stored);

  /// To save memory: makes the preconditioners now, drops `stored`, and multiplies by these operators instead. The
  /// plan must be iterative, on the device of `stored`. Throws SolveError.
  LinearSolver(std::shared_ptr<SolverPlan> plan, StoredOperator stored, std::shared_ptr<const Operator> matrix,
               std::shared_ptr<const Operator> transpose);

  /// y = A x, for a solver that keeps its coefficients.
  void multiply(const Vector& x, Vector& y) const { stored_.value().apply(x, y); }
  // Several vectors go through the kernels in blocks as wide as pay. Each result is what it would be alone, to the last
  // bit, unless the block moves the plan to another method.
  [[nodiscard]] std::vector<Vector> multiply(std::span<const Vector> xs) const;
  [[nodiscard]] std::vector<Vector> solve(std::span<const Vector> loads,
                                          const SolveOptions& options = {}) const override;
  using OperatorSolver::solve;

 private:
  struct Iterative {
    std::shared_ptr<const Layout> layout;
    std::shared_ptr<const Operator> matrix;
    std::shared_ptr<const Preconditioner> preconditioner;
    bool has_coarser_meshes = false;
  };
  [[nodiscard]] Iterative& iterative(bool transposed) const;
  /// Solves again with AMG in place of the coarser meshes, and keeps both result and method if they are much better.
  void try_amg(bool transposed, const Vector& b, const KrylovOptions& options, KrylovResult& result) const;
  [[nodiscard]] std::vector<Vector> solve_block(std::span<const Vector> loads, const SolveOptions& options) const;
  [[nodiscard]] std::vector<Vector> solve_iteratively(std::span<const Vector> loads, const SolveOptions& options) const;
  [[nodiscard]] std::vector<Vector> solve_directly(std::span<const Vector> loads, bool transposed) const;

  std::shared_ptr<SolverPlan> plan_;
  std::optional<StoredOperator> stored_;
  mutable std::array<std::optional<Iterative>, 2> iterative_;
  mutable std::unique_ptr<Factorization> factorization_;
};

/// Whether a plan starts with the direct solver. Multigrid is fastest in a box of quadrilaterals or hexahedra.
bool starts_direct(const SolverPlan::Options& options, double unknowns, int dimension, bool symmetric, bool in_box);
/// The most unknowns that the direct solver takes.
double direct_limit(int dimension);

}  // namespace infem
