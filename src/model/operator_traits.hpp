#pragma once

#include "model/description.hpp"

namespace infem {

/// What decides the memory of an operator and of its solver, besides the mesh.
struct OperatorTraits {
  int order = 1, components = 1;
  int coefficients = 0;  ///< stored at each point
  int points = 0;        ///< of a cell
  bool symmetric = true;
  bool stretched = false;  ///< so much that multigrid assembles the finest level
};

struct ModelTraits {
  OperatorTraits jacobian, prior, mass;
};

/// Builds the operators on a few cells, at the prior's mean. Throws InputError if that is not finite there. Makes no
/// collective call.
ModelTraits sample_operators(const ModelDescription& description);

}  // namespace infem
