#pragma once

#include <functional>
#include <span>
#include <vector>

#include "infem/answers.hpp"
#include "inference/predictions/options.hpp"
#include "inference/predictions/quadratic_form.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// The Taylor expansion of a quantity about the mean of a Gaussian with the covariance C. Its Hessian H is exact on a
/// Krylov space of C H, and of what that leaves out it has estimates of the mean and the variance.
class Expansion {
 public:
  /// The quantity has `value` at `point`, and the derivatives of the misfit there. `after_actions` is called between
  /// Hessian actions. Throws SolveError. Collective.
  Expansion(const Prior& gaussian, double value, const Linearization& point, const ForecastOptions& options,
            const std::function<void()>& after_actions);

  /// All that needs no samples.
  [[nodiscard]] Forecast forecast(std::span<const double> levels, std::span<const double> thresholds) const;

  /// The expansion within the Krylov space, at draws without their mean. Collective.
  [[nodiscard]] std::vector<double> control_at(std::span<const Vector> draws) const;
  /// The exact distribution of that.
  [[nodiscard]] QuadraticForm control() const { return {value_, terms_}; }

 private:
  class Curvature;
  void find_directions(Curvature& curvature, int rank);
  void estimate_omitted(Curvature& curvature, std::span<const Vector> directions, int probes);

  double value_, linear_std_;
  bool is_second_order_;
  Vector gradient_;
  std::vector<Vector> duals_;               // C⁻¹ times each direction: they take a draw to its z
  std::vector<QuadraticForm::Term> terms_;  // one for each direction, and then the rest of the gradient
  std::vector<double> eigenvalues_;
  Estimate omitted_mean_, omitted_variance_;
  int hessian_actions_ = 0;
};

}  // namespace infem
