#pragma once

#include <map>
#include <memory>
#include <utility>

#include "solvers/solver.hpp"

namespace infem {

/// Solvers of the Jacobian, by the class of the experiment and the key of the step.
class SolverCache {
 public:
  using Key = std::pair<int, int>;

  /// Unless it `keeps_all`, it holds only the solver that was asked for last.
  explicit SolverCache(bool keeps_all) : keeps_all_(keeps_all) {}

  /// Null until the caller fills it.
  std::shared_ptr<const OperatorSolver>& operator[](const Key& key) {
    if (!keeps_all_ && !solvers_.contains(key)) clear();
    return solvers_[key];
  }
  void clear() { solvers_.clear(); }

 private:
  bool keeps_all_;
  std::map<Key, std::shared_ptr<const OperatorSolver>> solvers_;
};

}  // namespace infem
