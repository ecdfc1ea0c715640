#pragma once

#include <algorithm>
#include <memory>

#include "model/inverse_problem.hpp"
#include "model/observations.hpp"
#include "model/pde.hpp"

namespace infem {

/// A PDE, its parameters with their priors, and its sensors on one mesh.
struct Discretization {
  /// A `twin` has the same mesh and parameters, and shares those and their priors.
  Discretization(const ModelDescription& description, std::shared_ptr<const ModelMesh> level,
                 const std::shared_ptr<Device>& solves, Reporter& reporter, const Discretization* twin = nullptr);
  Discretization(const Discretization&) = delete;
  Discretization& operator=(const Discretization&) = delete;

  /// Throws InputError if a reading is not finite. Collective.
  [[nodiscard]] std::vector<double> observe(const FieldValues& at) const;
  /// Of a solve with the PDE, where inference asks for `tolerance`.
  [[nodiscard]] double limited(double tolerance) const { return std::min(tolerance, loosest_tolerance); }

  std::shared_ptr<const ModelMesh> mesh;
  std::shared_ptr<const ParameterSpace> shared_parameters;
  const ParameterSpace& parameters;
  Pde pde;
  Observations sensors;
  std::shared_ptr<const Prior> prior;
  std::shared_ptr<const TracedMisfit> misfit;
  double loosest_tolerance;
};

/// The misfit as a function of the parameters alone, differentiated by adjoints.
std::shared_ptr<const InverseProblem> make_reduced_problem(std::shared_ptr<const Discretization> discretization,
                                                           const Readings& readings);

/// Of a linearization of such a problem.
const Vector& state_of(const Linearization& linearization);
const std::vector<double>& predicted_of(const Linearization& linearization);

}  // namespace infem
