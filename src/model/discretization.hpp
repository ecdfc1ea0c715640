#pragma once

#include <memory>

#include "model/inverse_problem.hpp"
#include "model/survey/sensing.hpp"
#include "model/survey/survey.hpp"

namespace infem {

/// A survey, the priors of its parameters, and its sensors on one mesh. Making one is collective.
struct Discretization {
  /// A `twin` has the same mesh and parameters, and shares those and their priors.
  Discretization(const ModelDescription& description, const std::shared_ptr<const ModelMesh>& level,
                 const std::shared_ptr<Device>& solves, Reporter& reporter, const Discretization* twin = nullptr);
  /// With other sensors and another misfit. It shares all else.
  Discretization(const ModelDescription& description, const Discretization& original, Reporter& reporter);
  Discretization(const Discretization&) = delete;
  Discretization& operator=(const Discretization&) = delete;

  std::shared_ptr<const Survey> survey;
  const std::shared_ptr<const ModelMesh>& mesh = survey->mesh;
  const ParameterSpace& parameters = *survey->parameters;
  const Pde& pde = survey->pde;
  Sensing sensors;
  std::shared_ptr<const Prior> prior;
  std::shared_ptr<const TracedMisfit> misfit;
  bool is_affine;  ///< whether the readings are, as functions of the parameters
};

}  // namespace infem
