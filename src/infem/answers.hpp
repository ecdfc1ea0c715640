#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

// What a posterior says, as plain values with the names of summary.json. docs/inference.md and docs/predictions.md
// define them.
namespace infem {

/// What the data have added to the prior. The eigenvalues that were left out would raise each figure.
struct Information {
  int informed_directions = 0;      ///< eigenvalues above 1, where the data outweigh the prior
  double effective_parameters = 0;  ///< the sum of lambda / (1 + lambda)
  double gain = 0;                  ///< the Kullback-Leibler divergence of the posterior from the prior, in nats
  double expected_gain = 0;         ///< its mean over all data that the prior allows, were the model linear
};

/// The variance of one parameter, integrated over where it lives: the trace of its covariance operator.
struct VarianceTrace {
  std::string parameter;
  double prior = 0, posterior = 0;
  double removed = 0;  ///< their difference, which is exact
  double error = 0;    ///< the standard error of each of the two; 0 if they are exact
};

/// A statistic against the distribution that it has if the model, the prior and the noise are right.
struct ChiSquare {
  double value = 0;
  double degrees_of_freedom = 0;  ///< the mean of that distribution
  double p_value = 0;             ///< the chance of a larger value; good to about 1e-6
};

/// The posterior as the sensors see it, with the model linearised at the MAP point. Each list has a number for each
/// reading, and NaN where there is none. All but the first are empty unless the noise is independent and Gaussian.
struct SensorFit {
  std::vector<double> predicted_std;          ///< of what the sensor reads without noise
  std::vector<double> predictive_std;         ///< of a new reading
  std::vector<double> leverage;               ///< how much of a change in the reading the fit would follow, from 0 to 1
  std::vector<double> studentized_residuals;  ///< over their own standard deviation, noise_std sqrt(1 - leverage)
  std::optional<ChiSquare> residuals;         ///< twice the misfit
  std::optional<ChiSquare> cost;              ///< twice the cost, which also tests the prior
};

/// Draws from the Laplace posterior, weighed by the true posterior's density over its own.
struct GaussianCheck {
  enum class Verdict : std::uint8_t { good, rough, poor };
  Verdict verdict = Verdict::good;
  int samples = 0;
  int failed = 0;                ///< solves, whose draws weigh nothing
  double effective_samples = 0;  ///< all of them if the Gaussian is the posterior
  /// The shape of the weights' tail. Above 0.7 even `effective_samples` is too hopeful. NaN if they have no tail.
  double pareto_k = std::numeric_limits<double>::quiet_NaN();
  double log_weight_std = 0;
  std::vector<double> log_weights;  ///< 0 at the MAP point; NaN where the solve failed
};

struct Estimate {
  double value = 0;
  double error = 0;  ///< the standard error that comes from sampling; else 0
};

/// Of one number.
struct Distribution {
  Estimate mean, std;
  std::vector<Estimate> quantiles;    ///< at the prediction's `levels`
  std::vector<Estimate> exceedances;  ///< the chance to be above each of its `thresholds`
};

/// A quantity of interest under one Gaussian, by each method that was asked for.
struct Forecast {
  double at_mean = 0;  ///< at the prior's mean or the MAP point, where it is expanded
  Distribution first_order;
  std::optional<Distribution> second_order, monte_carlo;

  std::vector<double> eigenvalues;  ///< of the covariance times its Hessian, largest magnitude first; those converged
  int hessian_actions = 0;
  /// Of the highest-order expansion, at even steps over its bulk. Empty if the quantity does not vary.
  std::vector<double> density_at, density;

  std::vector<double> samples;  ///< its value at each draw; NaN where that failed
  int failed = 0;
  double variance_reduction = 1;  ///< plain Monte Carlo needs so many times the samples for the same error of the mean

  /// Of the most faithful method.
  [[nodiscard]] const Distribution& best() const {
    return monte_carlo ? *monte_carlo : second_order ? *second_order : first_order;
  }
};

struct Prediction {
  std::string name;  ///< its table's, with [i] if that has several points, times or components
  // Which of its table's it is. Each is empty where the table or the problem has no such choice.
  std::vector<double> at;
  std::optional<double> t;
  std::string experiment;
  std::optional<int> component;

  std::vector<double> levels, thresholds;
  std::optional<Forecast> prior, posterior;
  std::optional<double> truth;  ///< with synthetic data
  std::optional<double> value;  ///< after a forward solve, which gives nothing else
};

[[nodiscard]] inline const char* name_of(GaussianCheck::Verdict verdict) {
  return verdict == GaussianCheck::Verdict::good ? "good" : verdict == GaussianCheck::Verdict::rough ? "rough" : "poor";
}

}  // namespace infem
