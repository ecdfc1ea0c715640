#pragma once

#include <memory>

#include "model/inverse_problem.hpp"
#include "model/observations.hpp"
#include "model/pde.hpp"

namespace infem {

/// A PDE, its parameters with their priors, and its sensors on one mesh.
struct Discretization {
  Discretization(const ModelDescription& description, std::shared_ptr<const ModelMesh> level,
                 const std::shared_ptr<Device>& solves, Reporter& reporter);
  Discretization(const Discretization&) = delete;
  Discretization& operator=(const Discretization&) = delete;

  /// Throws InputError if a reading is not finite. Collective.
  [[nodiscard]] std::vector<double> observe(const FieldValues& at) const;

  std::shared_ptr<const ModelMesh> mesh;
  ParameterSpace parameters;
  Pde pde;
  Observations sensors;
  std::unique_ptr<const Prior> prior;
};

/// Half the sum of the squares of (predicted - reading) / noise_std, as a function of the parameters alone,
/// differentiated by adjoints.
std::shared_ptr<const InverseProblem> make_reduced_problem(std::shared_ptr<const Discretization> discretization,
                                                           const Readings& readings);

/// Of a linearization of such a problem.
const Vector& state_of(const Linearization& linearization);

}  // namespace infem
