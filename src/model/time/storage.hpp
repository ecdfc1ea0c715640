#pragma once

#include "model/description.hpp"

namespace infem {

/// What a linearization keeps of each experiment's steps, within the budget. The same on every rank.
struct Storage {
  int slots = 2;          ///< of the trajectory of the states
  int tangent_slots = 2;  ///< of that of their increments, in an action of the full Hessian
  bool keeps_adjoints = true;
  bool keeps_solvers = true;   ///< even if each step has its own
  int directions = INT32_MAX;  ///< how many such actions fit at once
  double vectors = 0;          ///< that the steps in time take, at most

  /// `unknowns` are the state's on one rank.
  static Storage of(const ModelDescription& model, double unknowns);
};

}  // namespace infem
