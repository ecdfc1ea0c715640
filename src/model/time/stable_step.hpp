#pragma once

#include "model/pde.hpp"

namespace infem {

/// Central differences on M u'' + K u = f are stable if the step is below 2 / sqrt(lambda), for the largest eigenvalue
/// of K v = lambda M v. Damping does not change that.
class StableStep {
 public:
  /// `pde` must outlive it.
  StableStep(TimeDescription time, const Pde& pde);

  /// Whether the uniform field of this name could change the limit.
  [[nodiscard]] bool depends_on(const std::string& name) const;
  /// The step over the longest stable one. `at` binds the states and the inputs of a step after the first. Collective.
  [[nodiscard]] double excess(const FieldValues& at) const;
  /// Throws if the `excess` is above 1: InputError until it `has_passed`, and SolveError afterwards.
  void require_stable(double excess, const std::string& where) const;
  [[nodiscard]] bool has_passed() const { return has_passed_; }

 private:
  /// The change of the residual if the levels move by these multiples of x.
  [[nodiscard]] Vector response(const FieldValues& at, const Vector& x, const std::array<double, 3>& by_level) const;
  [[noreturn]] void fail(const std::string& message) const;

  TimeDescription time_;
  const Pde& pde_;
  Terms terms_;
  std::vector<form::Symbol> symbols_;  // of those
  StateLoad response_;
  mutable bool has_passed_ = false;
};

}  // namespace infem
