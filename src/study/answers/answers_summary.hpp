#pragma once

#include <optional>
#include <vector>

#include "infem/answers.hpp"

namespace infem {

/// What the Laplace posterior says besides its spectrum and its fields.
struct PosteriorSummary {
  Information information;
  std::vector<VarianceTrace> traces;  ///< of each parameter
  double credibility = 0;
  double interval_stds = 0;  ///< a credible interval reaches so many standard deviations from the MAP point
  std::optional<SensorFit> fit;
  std::optional<GaussianCheck> check;
};

}  // namespace infem
