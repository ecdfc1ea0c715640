#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "inference/predictions/draws.hpp"
#include "inference/predictions/options.hpp"

namespace infem {

/// All that a forecast knows of its quantities.
struct QuantityFunctions {
  std::vector<std::string> names;
  std::vector<std::vector<double>> thresholds;
  /// The value of one at the Gaussian's mean, and a linearization there whose misfit has its derivatives.
  std::function<std::pair<double, std::shared_ptr<const Linearization>>(std::size_t quantity)> linearize;
  /// Makes the function that gives all of them. It is called once the linearizations are gone.
  std::function<SampledFunction()> sampled;
};

/// The names that the forecasts under Gaussians of these names, such as "prior", use in a DrawnSeries.
[[nodiscard]] std::vector<std::string> forecast_series(const std::vector<std::string>& gaussian_names);

/// One for each quantity, all from the same draws. Throws SolveError if a solve at the mean fails. Collective.
[[nodiscard]] std::vector<Forecast> make_forecasts(const Prior& gaussian, const std::string& gaussian_name,
                                                   const QuantityFunctions& quantities, const ForecastOptions& options,
                                                   DrawnSeries& series, Reporter& reporter = Reporter::silent());

/// The most parameter-sized vectors that it holds.
[[nodiscard]] double forecast_vector_count(const ForecastOptions& options, double quantities, double parameter_dofs);

}  // namespace infem
