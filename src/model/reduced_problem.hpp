#pragma once

#include <memory>

#include "model/elliptic_prior.hpp"
#include "model/pde.hpp"
#include "model/point_sampler.hpp"

namespace infem {

/// A PDE, its prior and its sensors on one mesh.
struct Discretization {
  Discretization(const ModelDescription& description, const std::shared_ptr<const Geometry>& geometry,
                 const std::shared_ptr<Device>& solves, Reporter& reporter);

  Pde pde;
  PointSampler sensors;
  EllipticPrior prior;
};

/// The misfit |B u(m) - d|² / (2 noise_std²) as a function of the parameter alone, differentiated by adjoints.
std::shared_ptr<const InverseProblem> make_reduced_problem(std::shared_ptr<const Discretization> discretization,
                                                           const Readings& readings);

/// Of a linearization of such a problem.
const Vector& state_of(const Linearization& linearization);

}  // namespace infem
