#include "inference/predictions/control_variate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "base/random.hpp"
#include "inference/predictions/draws.hpp"

namespace infem {
namespace {

constexpr int resamplings = 100;
constexpr std::uint64_t bootstrap_key = 0x426f6f74;
/// Below this correlation the control's own sampling error adds more to a quantile's than it takes away.
constexpr double helpful_correlation = 0.8;

struct PairedSamples {
  std::vector<double> values, controls;
};

/// Least squares of the values on the controls. Unlike a slope of 1, it does no harm where the expansion is poor.
struct Regression {
  double value_mean, control_mean, slope = 0;
  double value_squares = 0, residual_squares = 0;

  Regression(const PairedSamples& samples, bool has_control)
      : value_mean(sample_mean(samples.values).value), control_mean(sample_mean(samples.controls).value) {
    double control_squares = 0, products = 0;
    for (std::size_t i = 0; i < samples.values.size(); ++i) {
      const double control = samples.controls[i] - control_mean;
      control_squares += control * control;
      products += control * (samples.values[i] - value_mean);
    }
    if (has_control && control_squares > 0) slope = products / control_squares;
    for (std::size_t i = 0; i < samples.values.size(); ++i) {
      const double value = samples.values[i] - value_mean;
      value_squares += value * value;
      residual_squares += std::pow(value - slope * (samples.controls[i] - control_mean), 2);
    }
  }

  [[nodiscard]] bool ranks_alike() const {
    return slope > 0 && residual_squares <= (1 - helpful_correlation * helpful_correlation) * value_squares;
  }
};

/// The curve through the points (from[i], to[i]), both ascending. Beyond them it goes on like their outer quarter.
double follow_curve(const std::vector<double>& from, const std::vector<double>& to, double x) {
  const std::size_t last = from.size() - 1, reach = std::max<std::size_t>(2, from.size() / 4);
  const std::size_t above = std::ranges::upper_bound(from, x) - from.begin();
  const std::size_t a = above == 0 ? 0 : above - 1, b = above == 0 ? reach : above > last ? last - reach : above;
  if (from[a] == from[b]) return (above == 0 ? -1 : 1) * std::numeric_limits<double>::infinity();
  return to[a] + (x - from[a]) * (to[b] - to[a]) / (from[b] - from[a]);
}

double sample_quantile(const std::vector<double>& sorted, double level) {
  const auto count = static_cast<double>(sorted.size());
  const double place = std::clamp((count + 1.0 / 3) * level - 2.0 / 3, 0.0, count - 1);  // unbiased in the median
  const std::size_t below = std::min(static_cast<std::size_t>(place), sorted.size() - 2);
  return std::lerp(sorted[below], sorted[below + 1], place - static_cast<double>(below));
}

struct Estimator {
  const QuadraticForm& control;
  std::span<const double> levels, thresholds;
  bool maps_quantiles;
  std::vector<double> control_quantiles{};

  // The mean, the standard deviation, the quantiles and the exceedances. Sorted side by side, the samples map the
  // control's exact quantiles to the quantity's, which has no error if one is a rising function of the other.
  [[nodiscard]] std::vector<double> operator()(PairedSamples samples) const {
    auto& [values, controls] = samples;
    const auto count = static_cast<double>(values.size());
    const Regression fit(samples, control.std() > 0);
    const double residual_std = std::sqrt(fit.residual_squares / (count - (fit.slope == 0 ? 1 : 2)));
    std::vector<double> figures = {fit.value_mean + fit.slope * (control.mean() - fit.control_mean),
                                   std::hypot(fit.slope * control.std(), residual_std)};
    std::ranges::sort(values);
    std::ranges::sort(controls);
    for (std::size_t i = 0; i < levels.size(); ++i) {
      const double mapped = maps_quantiles ? follow_curve(controls, values, control_quantiles[i]) : NAN;
      figures.push_back(std::isfinite(mapped) ? mapped : sample_quantile(values, levels[i]));
    }
    for (const double x : thresholds) {
      figures.push_back(maps_quantiles
                            ? control.exceedance(follow_curve(values, controls, x))
                            : static_cast<double>(values.end() - std::ranges::upper_bound(values, x)) / count);
    }
    return figures;
  }
};

/// Half the width of their central 68 %. Beyond the samples a few resamplings extrapolate wildly, and would make most
/// of a standard deviation.
double central_spread(std::vector<double> repeats) {
  std::ranges::sort(repeats);
  return (sample_quantile(repeats, 0.8413) - sample_quantile(repeats, 0.1587)) / 2;
}

PairedSamples resampled(const PairedSamples& samples, std::uint64_t key) {
  PairedSamples drawn;
  for (std::size_t i = 0; i < samples.values.size(); ++i) {
    const std::size_t pick = random_key(key, i) % samples.values.size();
    drawn.values.push_back(samples.values[pick]);
    drawn.controls.push_back(samples.controls[pick]);
  }
  return drawn;
}

}  // namespace

ControlledEstimate estimate_with_control(std::span<const double> values, std::span<const double> controls,
                                         const QuadraticForm& control, std::span<const double> levels,
                                         std::span<const double> thresholds) {
  const PairedSamples samples{{values.begin(), values.end()}, {controls.begin(), controls.end()}};
  const Regression fit(samples, control.std() > 0);
  Estimator estimator{control, levels, thresholds, fit.ranks_alike()};
  for (const double level : levels) estimator.control_quantiles.push_back(control.quantile(level));

  const std::vector<double> figures = estimator(samples);
  std::vector<std::vector<double>> repeats(figures.size());
  for (int round = 0; round < resamplings; ++round) {
    const std::vector<double> again = estimator(resampled(samples, random_key(bootstrap_key, round)));
    for (std::size_t i = 0; i < again.size(); ++i) repeats[i].push_back(again[i]);
  }
  std::size_t taken = 0;
  const auto next = [&] {
    const std::size_t i = taken++;
    const bool is_moment = i < 2;
    return Estimate{figures[i],
                    is_moment ? sample_mean(repeats[i]).error * std::sqrt(resamplings) : central_spread(repeats[i])};
  };
  ControlledEstimate result;
  Distribution& found = result.distribution;
  found.mean = next();
  found.std = next();
  std::generate_n(std::back_inserter(found.quantiles), levels.size(), next);
  std::generate_n(std::back_inserter(found.exceedances), thresholds.size(), next);
  // Counting cannot tell a chance below one in all the samples from none.
  for (Estimate& chance : found.exceedances) {
    if (!estimator.maps_quantiles) chance.error = std::max(chance.error, 1 / static_cast<double>(values.size()));
  }
  constexpr double rounding = 1e-16;
  if (fit.value_squares > 0) {
    result.variance_reduction = 1 / std::max(fit.residual_squares / fit.value_squares, rounding);
  }
  return result;
}

}  // namespace infem
