#pragma once

#include <span>
#include <vector>

#include "model/description.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// The misfit of readings that have a `noise`, near one prediction. It borrows both.
class Likelihood {
 public:
  /// Throws SolveError if the readings are impossible there.
  Likelihood(const Readings& readings, std::span<const double> predicted);

  [[nodiscard]] double value() const;
  [[nodiscard]] std::vector<double> gradient() const;
  /// The Gauss-Newton Hessian is that of least squares with the losses' weights, so it is never negative.
  [[nodiscard]] std::vector<double> apply_hessian(std::vector<double> direction, HessianKind kind) const;

 private:
  /// From derivatives by the standardized residuals to those by the prediction.
  [[nodiscard]] std::vector<double> pull_back(std::vector<double> slopes) const;

  const Noise& noise_;
  std::span<const double> predicted_;
  std::vector<double> residuals_;  // standardized; 0 for a missing reading
  std::vector<double> rates_;      // of each error over its noise_std, by its prediction; likewise
};

}  // namespace infem
