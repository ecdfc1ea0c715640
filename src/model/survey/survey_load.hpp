#pragma once

#include "model/description.hpp"

namespace infem {

/// What steps and experiments add to the memory of one steady solve.
struct SurveyLoad {
  double solvers = 1;  ///< of each linearization, unless they all
  bool share_solvers = false;
  double vectors_of_each = 0;  ///< further states that each linearization keeps
  double vectors_in_use = 0;   ///< and those of a Hessian action
  bool is_explicit = false;

  /// `unknowns` are the state's on one rank.
  static SurveyLoad of(const ModelDescription& model, double unknowns);
  [[nodiscard]] double solvers_of(double linearizations) const {
    return solvers * (share_solvers ? std::min(1.0, linearizations) : linearizations);
  }
};

}  // namespace infem
