#pragma once

#include <vector>

#include "model/pde.hpp"
#include "model/time/trajectory.hpp"

namespace infem {

/// What the first step reads, as a function of the parameters. Every method is collective.
class InitialState {
 public:
  /// `pde` must outlive it. A steady PDE has none, so its levels are null.
  InitialState(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
               const Pde& pde);

  /// The first call throws InputError if they are not finite.
  [[nodiscard]] Levels values(const FieldValues& at) const;
  /// Their derivative along the parameters' increments.
  [[nodiscard]] Levels increments(const FieldValues& at) const;
  /// Takes the loads on the levels, which stand under the names of the states and of level 1, back to the parameters.
  Reactions pull_back(Loads& loads, const FieldValues& at) const;
  /// The Hessian of the levels times those reactions, along the increments.
  void add_curvature(Loads& loads, const FieldValues& at, const Reactions& reactions) const;

 private:
  struct Level {
    std::shared_ptr<const Vector> fixed;
    MovingEntries moving;
  };
  [[nodiscard]] Levels both(const std::function<std::shared_ptr<const Vector>(const Level&)>& make) const;

  const Pde& pde_;
  int history_;
  std::vector<Level> levels_;
  mutable bool is_checked_ = false;
};

/// Moves the load on each earlier state one level up, as a walk backwards leaves a step.
void shift_levels(Loads& loads, const Variables& variables);

}  // namespace infem
