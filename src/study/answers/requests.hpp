#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inference/predictions/options.hpp"
#include "model/description.hpp"

namespace infem {

/// Of a quantile or an interval, and how near to 1 it may be. Further out, quantiles lose their digits.
inline constexpr double least_chance = 1e-4;

/// The keys of [laplace] that ask what the posterior says.
struct AnswersRequest {
  enum class Spread : std::uint8_t { eigenvectors, exact, none };
  double credibility = 0.95;  ///< of the intervals
  bool interval_fields = false;
  int eigenvector_fields = 0;
  bool exact_traces = false;
  Spread sensor_spread = Spread::eigenvectors;
  int check_samples = 0;
  std::uint64_t check_key = 0;

  static constexpr int least_check_samples = 25;  ///< that leave five weights for the tail
};

/// The table [predict]. The quantities of interest are the readings of its sets.
struct PredictRequest {
  std::vector<SensorSet> sets;                  ///< one for each table [predict.NAME]
  std::vector<std::string> names;               ///< of each quantity
  std::vector<std::vector<double>> thresholds;  ///< likewise
  bool under_prior = true, under_posterior = true;
  bool gradient_fields = false;
  ForecastOptions options;

  /// Without any, only Markov chains follow the quantities.
  [[nodiscard]] bool has_forecasts() const { return under_prior || under_posterior; }
};

}  // namespace infem
