#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/pde.hpp"
#include "model/survey/operator_sharing.hpp"
#include "model/survey/solver_cache.hpp"
#include "model/time/initial_state.hpp"
#include "model/time/stable_step.hpp"
#include "model/time/storage.hpp"

namespace infem {

/// A PDE on one mesh with all its steps and experiments, whatever the parameter and the sensors. A steady PDE has one
/// step, and there is always an experiment.
struct Survey {
  /// So many experiments are solved together at most.
  static constexpr std::size_t widest_cohort = 16;

  /// Collective. `reporter` must outlive it.
  Survey(const ModelDescription& description, std::shared_ptr<const ModelMesh> level,
         std::shared_ptr<const ParameterSpace> parameter_space, const std::shared_ptr<Device>& solves,
         Reporter& reporter);
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  [[nodiscard]] int steps() const { return time ? time->steps : 1; }
  /// Of each solve, where inference asks for `tolerance` of the whole.
  [[nodiscard]] double step_tolerance(double tolerance) const;
  /// Lists of experiments that share their operators, and that are either all `needed` or none.
  [[nodiscard]] std::vector<std::vector<int>> cohorts(const std::vector<bool>& needed) const;
  /// For one parameter. It is the same for all if no Jacobian holds them.
  [[nodiscard]] std::shared_ptr<SolverCache> solvers(const Storage& room) const;
  /// See `Pde::recompute_coefficients`.
  void recompute_coefficients(bool recompute) const;

  std::shared_ptr<const ModelMesh> mesh;
  std::shared_ptr<const ParameterSpace> parameters;
  std::optional<TimeDescription> time;
  std::vector<Experiment> experiments;
  Pde pde;
  InitialState initial;
  std::optional<StableStep> stable_step;  ///< of an explicit scheme
  OperatorSharing sharing;
  Storage storage;
  bool has_own_first_guess;  ///< for the first step, in place of the initial state
  double loosest_tolerance;

 private:
  mutable std::shared_ptr<SolverCache> common_solvers_;
};

}  // namespace infem
