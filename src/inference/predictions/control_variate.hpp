#pragma once

#include <span>

#include "infem/answers.hpp"
#include "inference/predictions/quadratic_form.hpp"

namespace infem {

struct ControlledEstimate {
  Distribution distribution;
  double variance_reduction = 1;  ///< of the mean
};

/// The distribution of a quantity from at least three finite `values`, and from the `controls` at the same draws, whose
/// distribution is `control`. The errors come from the bootstrap.
[[nodiscard]] ControlledEstimate estimate_with_control(std::span<const double> values, std::span<const double> controls,
                                                       const QuadraticForm& control, std::span<const double> levels,
                                                       std::span<const double> thresholds);

}  // namespace infem
