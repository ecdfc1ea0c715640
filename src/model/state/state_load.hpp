#pragma once

#include <span>
#include <vector>

#include "model/state/state_space.hpp"
#include "model/terms.hpp"

namespace infem {

/// Terms that are linear in the state's test functions, for each of its basis functions. Every method is collective.
class StateLoad {
 public:
  /// `space` must outlive it.
  StateLoad(const Terms& terms, const Variables& variables, const StateSpace& space);

  [[nodiscard]] Vector evaluate(const FieldValues& values) const;
  [[nodiscard]] std::vector<Vector> evaluate_each(std::span<const FieldValues> columns) const;

 private:
  const StateSpace& space_;
  std::vector<Load> loads_;  // by field
};

}  // namespace infem
