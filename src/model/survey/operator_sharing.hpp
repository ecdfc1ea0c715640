#pragma once

#include <vector>

#include "model/description.hpp"

namespace infem {

/// Which steps, experiments and parameters have the same Jacobian, as the residual's symbols tell.
struct OperatorSharing {
  std::vector<int> classes;  ///< of each experiment, from 0; equal where the Jacobians are
  bool differs_at_first_step = false, differs_at_each_step = false;
  bool differs_by_parameter = false;

  static OperatorSharing of(const ModelDescription& model);

  [[nodiscard]] int class_count() const { return std::ranges::max(classes) + 1; }
  /// Equal for the steps that have the same one.
  [[nodiscard]] int step_key(int step) const {
    return differs_at_each_step || (differs_at_first_step && step == 1) ? step : 0;
  }
};

/// The model's `solver`, or the direct one in place of `auto` where many steps or experiments repay its factors.
SolverKind solver_of_survey(const ModelDescription& model, bool solves_on_cpu, int ranks);

/// Those in cells, on faces and at points.
std::vector<form::Expr> densities_of(const PdeDescription& pde);

}  // namespace infem
