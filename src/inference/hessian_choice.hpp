#pragma once

#include <cstdint>

#include "inference/checkpoints.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// Decides which Hessian each step tries first.
class HessianChoice {
 public:
  explicit HessianChoice(int gauss_newton_iterations) : required_(gauss_newton_iterations) {}

  [[nodiscard]] HessianKind next(int steps_done, double gradient_norm) const {
    const bool waiting = steps_done < retry_step_ && gradient_norm > retry_gradient_norm_;
    return steps_done < required_ || waiting || falling_fast_ ? HessianKind::gauss_newton : HessianKind::full;
  }

  /// While the cost falls fast the data are not yet fitted, and the terms that Gauss-Newton leaves out mislead more
  /// than they help (Fletcher and Xu's test).
  void record_step(double cost_before, double cost_after) { falling_fast_ = cost_after < 0.8 * cost_before; }

  /// The full Hessian was indefinite or misled. Finding that out costs actions, so each time the next attempt waits
  /// twice as long, or for a digit.
  void record_failure(int steps_done, double gradient_norm) {
    wait_ *= 2;
    retry_step_ = steps_done + wait_;
    retry_gradient_norm_ = gradient_norm / 10;
  }

  /// For a search that counts its steps from 0 again.
  void save(StateWriter& writer, int steps_done) const {
    writer.number("newton_cg/gauss_newton_steps", static_cast<double>(required_ - steps_done));
    writer.number("newton_cg/wait", static_cast<double>(wait_));
    writer.number("newton_cg/retry_step", static_cast<double>(retry_step_ - steps_done));
    writer.number("newton_cg/retry_gradient_norm", retry_gradient_norm_);
    writer.number("newton_cg/falling_fast", falling_fast_ ? 1 : 0);
  }
  /// Unless the state is that of a method without Hessians.
  void restore(const SavedState& saved) {
    if (!saved.has("newton_cg/wait")) return;
    required_ = saved.integer("newton_cg/gauss_newton_steps");
    wait_ = static_cast<std::int64_t>(saved.number("newton_cg/wait"));
    retry_step_ = static_cast<std::int64_t>(saved.number("newton_cg/retry_step"));
    retry_gradient_norm_ = saved.number("newton_cg/retry_gradient_norm");
    falling_fast_ = saved.number("newton_cg/falling_fast") != 0;
  }

 private:
  std::int64_t required_, wait_ = 1, retry_step_ = 0;
  double retry_gradient_norm_ = 0;
  bool falling_fast_ = false;
};

}  // namespace infem
