#pragma once

#include <memory>

#include "operators/systems/system_form.hpp"
#include "solvers/linear_solver.hpp"

namespace infem {

/// How the operators of a system are solved, and all that their solvers share.
class SystemPlan : public SolverStatus {
 public:
  /// `reporter` must outlive the plan. Collective.
  static std::shared_ptr<SystemPlan> make(std::shared_ptr<const SystemForm> form, SolverPlan::Options options,
                                          Reporter& reporter);

  /// It keeps the plan alive. Its vectors are a `Concatenation` of the fields' unknowns on the fields' device, and
  /// each solution has the layout of its load.
  [[nodiscard]] virtual std::shared_ptr<const OperatorSolver> solver(SystemOperator system) = 0;
};

}  // namespace infem
