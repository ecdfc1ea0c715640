#include "inference/predictions/forecasts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "infem/errors.hpp"
#include "inference/predictions/control_variate.hpp"
#include "inference/predictions/expansion.hpp"
#include "inference/predictions/flat_forecasts.hpp"

namespace infem {
namespace {

constexpr std::size_t fewest_usable_samples = 5;

std::string draws_name(const std::string& gaussian_name) { return gaussian_name + " draws"; }
std::string forecasts_name(const std::string& gaussian_name) { return gaussian_name + " forecasts"; }

std::string subject_of(const std::string& quantity, const std::string& gaussian_name) {
  return fmt::format("{} under the {}", quantity, gaussian_name);
}

void add_monte_carlo(Forecast& forecast, const Expansion& expansion, const std::vector<double>& all_controls,
                     std::span<const double> levels, std::span<const double> thresholds) {
  std::vector<double> values, controls;
  for (std::size_t i = 0; i < forecast.samples.size(); ++i) {
    if (!std::isfinite(forecast.samples[i])) {
      forecast.samples[i] = NAN;
      ++forecast.failed;
      continue;
    }
    values.push_back(forecast.samples[i]);
    controls.push_back(all_controls[i]);
  }
  if (values.size() < fewest_usable_samples) return;
  const ControlledEstimate found = estimate_with_control(values, controls, expansion.control(), levels, thresholds);
  forecast.monte_carlo = found.distribution;
  forecast.variance_reduction = found.variance_reduction;
}

void warn_of_doubts(const Forecast& forecast, const std::string& subject, Reporter& reporter) {
  if (forecast.failed > 0) {
    reporter.warning(fmt::format(
        "{}: at {} of {} draws the PDE could not be solved or the value is not finite. {}", subject, forecast.failed,
        forecast.samples.size(),
        forecast.monte_carlo ? "Such draws are mostly the extreme ones, so its tails may be longer than they seem"
                             : "Too few are left for Monte Carlo, so it has only its expansion"));
  }
  if (const auto& sampled = forecast.monte_carlo; sampled && sampled->std.error > 0.25 * sampled->std.value) {
    reporter.warning(
        fmt::format("{}: a few draws make most of its spread, so its mean and standard deviation are "
                    "uncertain; go by its quantiles, or raise predict.samples",
                    subject));
  }
  if (forecast.monte_carlo) return;
  if (forecast.best().std.value == 0) {
    reporter.warning(
        fmt::format("{}: its expansion does not vary. If it jumps or is flat here, as a condition is, only "
                    "Monte Carlo shows its spread; set predict.samples",
                    subject));
  }
  if (!forecast.second_order) return;
  const Distribution &first = forecast.first_order, &second = *forecast.second_order;
  const double change = std::max(std::abs(second.mean.value - first.mean.value), second.std.value - first.std.value);
  if (change <= 0.5 * first.std.value) return;
  reporter.warning(
      fmt::format("{}: the second order changes its distribution much, so higher orders may too; "
                  "predict.samples adds Monte Carlo, which has them all",
                  subject));
}

std::vector<Forecast> compute_forecasts(const Prior& gaussian, const std::string& gaussian_name,
                                        const QuantityFunctions& quantities, const ForecastOptions& options,
                                        DrawnSeries& series, Reporter& reporter) {
  const std::size_t count = quantities.names.size();
  const std::string task = gaussian_name + " expansions";
  std::vector<Expansion> expansions;
  std::vector<Forecast> forecasts;
  for (std::size_t i = 0; i < count; ++i) {
    reporter.progress(task, static_cast<std::int64_t>(i), static_cast<std::int64_t>(count));
    try {
      const auto [value, point] = quantities.linearize(i);
      Expansion expansion(gaussian, value, *point, options, [&] { series.save_if_due(); });
      forecasts.push_back(expansion.forecast(options.levels, quantities.thresholds[i]));
      if (options.samples > 0) expansions.push_back(std::move(expansion));
    } catch (const SolveError& error) {
      throw SolveError(
          fmt::format("the expansion of {} failed: {}", subject_of(quantities.names[i], gaussian_name), error.what()));
    }
    series.save_if_due();
  }
  reporter.progress(task, static_cast<std::int64_t>(count), static_cast<std::int64_t>(count));

  if (options.samples > 0) {
    std::vector<std::vector<double>> controls(count);
    const auto add_controls = [&](std::span<const Vector> draws) {
      for (std::size_t i = 0; i < count; ++i) {
        std::ranges::copy(expansions[i].control_at(draws), std::back_inserter(controls[i]));
      }
    };
    const std::vector<double> values = series.evaluate(
        gaussian, quantities.sampled(), {draws_name(gaussian_name), options.samples, options.key, add_controls});
    for (std::size_t i = 0; i < values.size(); ++i) forecasts[i % count].samples.push_back(values[i]);
    for (std::size_t i = 0; i < count; ++i) {
      add_monte_carlo(forecasts[i], expansions[i], controls[i], options.levels, quantities.thresholds[i]);
    }
  }
  return forecasts;
}

}  // namespace

std::vector<std::string> forecast_series(const std::vector<std::string>& gaussian_names) {
  std::vector<std::string> names;
  for (const std::string& name : gaussian_names) names.insert(names.end(), {draws_name(name), forecasts_name(name)});
  return names;
}

std::vector<Forecast> make_forecasts(const Prior& gaussian, const std::string& gaussian_name,
                                     const QuantityFunctions& quantities, const ForecastOptions& options,
                                     DrawnSeries& series, Reporter& reporter) {
  std::vector<double>& kept = series.kept(forecasts_name(gaussian_name));
  std::vector<Forecast> forecasts = kept.empty() ? std::vector<Forecast>() : unflatten_forecasts(kept);
  if (forecasts.size() != quantities.names.size() || std::ssize(forecasts.front().samples) != options.samples) {
    forecasts = compute_forecasts(gaussian, gaussian_name, quantities, options, series, reporter);
    kept = flatten(forecasts);
    series.save();
  }
  for (std::size_t i = 0; i < forecasts.size(); ++i) {
    warn_of_doubts(forecasts[i], subject_of(quantities.names[i], gaussian_name), reporter);
  }
  return forecasts;
}

double forecast_vector_count(const ForecastOptions& options, double quantities, double parameter_dofs) {
  const double directions = options.order > 1 ? std::min<double>(options.rank, parameter_dofs) : 0;
  constexpr double work = 16;
  // Lanczos holds each direction with its dual, and a third set while it turns them.
  return (options.samples > 0 ? quantities : 1) * (directions + 1) + 2 * directions + work;
}

}  // namespace infem
