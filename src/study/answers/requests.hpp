#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inference/predictions/options.hpp"
#include "model/description.hpp"

namespace infem {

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
};

/// The table [predict]. The quantities of interest are the readings of its sets.
struct PredictRequest {
  std::vector<SensorSet> sets;                  ///< one for each table [predict.NAME]
  std::vector<std::string> names;               ///< of each quantity
  std::vector<std::vector<double>> thresholds;  ///< likewise
  bool under_prior = true, under_posterior = true;
  ForecastOptions options;
};

}  // namespace infem
