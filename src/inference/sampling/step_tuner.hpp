#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace infem {

/// Seeks the angle of a step at which a chain accepts a `target` share, by stochastic approximation. The gain falls
/// only as the error changes its sign (Kesten's rule), so a start that is wrong by orders of magnitude costs few steps.
struct StepTuner {
  double log_angle = 0;
  double sign_changes = 0, last_error = 0;
  double log_angle_sum = 0;  ///< over the second half of the burn-in

  [[nodiscard]] double angle() const { return std::exp(log_angle); }

  /// After step `done` of `burn_in`, from 1 on, which was accepted with that `probability`. The last one sets the angle
  /// to the mean of the second half.
  void update(double probability, double target, double largest_angle, std::int64_t done, std::int64_t burn_in) {
    const double error = probability - target;
    if (error * last_error < 0) ++sign_changes;
    if (done == burn_in / 4) sign_changes /= 4;  // by now the chain has left its start, which may suit another angle
    last_error = error;
    log_angle = std::min(log_angle + error / std::pow(1 + sign_changes, 0.6), std::log(largest_angle));
    const std::int64_t averaged = done - burn_in / 2;
    if (averaged > 0) log_angle_sum += log_angle;
    if (done == burn_in) log_angle = log_angle_sum / static_cast<double>(averaged);
  }
};

}  // namespace infem
