#pragma once

#include <functional>
#include <span>
#include <vector>

#include "infem/answers.hpp"
#include "inference/laplace.hpp"

namespace infem {

/// The sensors at the MAP point. Each list has a number for each reading.
struct LinearizedSensors {
  std::vector<double> residuals;  ///< NaN where the reading is missing
  std::vector<double> noise_std;
  bool has_independent_gaussian_noise = true;
  bool has_gaussian_prior = true;
  /// How the predicted readings move along each direction, [direction][reading], from solves to `tolerance`. It is
  /// called only if the eigenpairs lack their `responses`.
  std::function<std::vector<std::vector<double>>(std::span<const Vector> directions, double tolerance)> increments;
  /// If given, its sensitivities make the spread exact, at one more solve for each reading. The noise must then be
  /// independent and Gaussian.
  const Linearization* exact_from = nullptr;
  /// Leverages need a number for each eigenvector and reading. With more than this there are none.
  double most_responses = default_most_responses;

  static constexpr double default_most_responses = 5e7;
};

/// Within the span of the eigenvectors. Throws SolveError. Collective.
[[nodiscard]] SensorFit fit_sensors(const LaplacePosterior& posterior, const LinearizedSensors& sensors,
                                    Reporter& reporter = Reporter::silent());

}  // namespace infem
