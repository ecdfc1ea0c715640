#pragma once

#include "model/pde.hpp"

namespace infem {

/// Central differences on M u'' + K u = f are stable if the step is below 2 / sqrt(lambda), for the largest eigenvalue
/// of K v = lambda M v. Damping does not change that.
class StableStep {
 public:
  /// `pde` must outlive it.
  StableStep(TimeDescription time, const Pde& pde);

  /// Whether an experiment's constant of this name could change the limit.
  [[nodiscard]] bool depends_on(const std::string& name) const;
  /// `at` binds the states and the inputs of a step after the first. If the step is too long, it throws InputError
  /// until a check has passed, and SolveError afterwards. Collective.
  void check(const FieldValues& at) const;

 private:
  /// The change of the residual if the levels move by these multiples of x.
  [[nodiscard]] Vector response(const FieldValues& at, const Vector& x, const std::array<double, 3>& by_level) const;
  [[noreturn]] void fail(const std::string& message) const;

  TimeDescription time_;
  const Pde& pde_;
  Terms terms_;
  StateLoad response_;
  mutable bool has_passed_ = false;
};

}  // namespace infem
