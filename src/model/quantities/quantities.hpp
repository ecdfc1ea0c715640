#pragma once

#include <memory>
#include <vector>

#include "model/pde_model.hpp"

namespace infem {

/// Quantities of interest as functions of a model's parameters: what further sensors would read. It shares the model's
/// mesh, parameters, prior and solver. Every method that computes is collective.
class Quantities {
 public:
  /// Throws InputError as a model does for its sensors.
  Quantities(const PdeModel& model, const std::vector<SensorSet>& sets);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Of a linearization of the model's own problem, on every rank. One that is not finite stays so. It may cost a
  /// forward solve, and throw SolveError.
  [[nodiscard]] std::vector<double> values_at(const Linearization& point) const;

  /// The problem whose misfit has the gradient and the full Hessian of one quantity. `PdeModel::predicted_at` gives the
  /// values of all at its linearizations.
  [[nodiscard]] std::shared_ptr<const InverseProblem> derivatives_of(std::size_t quantity) const;
  /// The problem that solves for the values alone.
  [[nodiscard]] std::shared_ptr<const InverseProblem> values_only() const { return derivatives_of(size_); }

  /// Its counts of solves are those of the model that it was made from.
  [[nodiscard]] const PdeModel& model() const { return twin_; }

 private:
  std::size_t size_;
  PdeModel twin_;
};

}  // namespace infem
