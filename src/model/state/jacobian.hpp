#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/state/dirichlet.hpp"
#include "model/state/state_load.hpp"
#include "solvers/linear_solver.hpp"

namespace infem {

/// The derivative of a residual by the state, as something to solve with.
class Jacobian {
 public:
  /// All must outlive the Jacobian, which must outlive its solvers.
  struct Source {
    const Terms& terms;  ///< linear in the state's increments and test functions
    const Variables& variables;
    const StateSpace& space;
    const Dirichlet& dirichlet;
    Reporter& reporter;
  };
  struct Options {
    /// To save memory, where it can: compute the coefficients in each product instead of storing them.
    bool recompute = false;
    /// If given, look for what makes the operator singular or not finite, and pass it in words, or empty if it is not
    /// finite.
    std::function<void(const std::string&)> refuse{};
  };

  virtual ~Jacobian() = default;
  [[nodiscard]] virtual const SolverStatus& status() const = 0;
  [[nodiscard]] virtual bool is_symmetric() const = 0;
  /// Collective.
  [[nodiscard]] virtual std::shared_ptr<const OperatorSolver> at(const FieldValues& values,
                                                                 const Options& options) const = 0;
};

/// The same terms with the increments and the test functions exchanged.
Terms transposed(const Terms& terms, const Variables& variables);

/// For one H1 field without facets. Collective.
std::unique_ptr<const Jacobian> make_matrix_free_jacobian(const Jacobian::Source& source, SolverPlan::Options solver);
/// For a step of an explicit scheme. The first use throws InputError unless it is diagonal. Collective.
std::unique_ptr<const Jacobian> make_diagonal_jacobian(const Jacobian::Source& source, SolverPlan::Options solver);
/// For any state. Collective.
std::unique_ptr<const Jacobian> make_system_jacobian(const Jacobian::Source& source, SolverPlan::Options solver);

}  // namespace infem
