#include "inference/posterior/sensor_fit.hpp"

#include <fmt/format.h>

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "inference/posterior/gaussian.hpp"

namespace infem {
namespace {

constexpr std::string_view spread_task = "spread at the sensors";
/// A residual with less than this of the noise's variance is hidden by the optimiser's own error.
constexpr double least_residual_variance = 1e-6;

double spread_tolerance(const Eigenpairs& pairs) {
  return std::max(full_accuracy, 1e-4 / std::sqrt(std::max(100.0, pairs.values.empty() ? 0 : pairs.values.front())));
}

/// [pair][reading], for `count` pairs from `first` on.
std::vector<std::vector<double>> responses_of(const Eigenpairs& pairs, const LinearizedSensors& sensors,
                                              Eigen::Index first, Eigen::Index count) {
  if (pairs.responses.empty())
    return sensors.increments(std::span(pairs.vectors).subspan(first, count), spread_tolerance(pairs));
  std::vector rows(count, std::vector<double>(sensors.residuals.size(), 0.0));
  std::size_t next = first * (pairs.responses.size() / pairs.values.size());
  for (std::vector<double>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (!pairs.responses_are_standardized) {
        row[i] = pairs.responses.at(next++);
      } else if (!std::isnan(sensors.residuals[i])) {
        row[i] = pairs.responses.at(next++) * sensors.noise_std[i];
      }
    }
  }
  return rows;
}

/// Adds to `variances` what lies along the eigenvectors. Returns how each moves each reading, if it `keeps` that.
Eigen::MatrixXd eigenvector_responses(const Eigenpairs& pairs, const LinearizedSensors& sensors, bool keeps,
                                      std::vector<double>& variances, Reporter& reporter) {
  const Eigen::Index count = std::ssize(pairs.values), block = 16;
  Eigen::MatrixXd responses(keeps ? count : 0, std::ssize(variances));
  for (Eigen::Index pair = 0; pair < count;) {
    reporter.progress(spread_task, pair, count);
    for (const std::vector<double>& moved : responses_of(pairs, sensors, pair, std::min(block, count - pair))) {
      for (Eigen::Index i = 0; i < responses.cols(); ++i) {
        variances[i] += moved[i] * moved[i] / (1 + pairs.values[pair]);
        if (keeps) responses(pair, i) = moved[i];
      }
      ++pair;
    }
  }
  if (count > 0) reporter.progress(spread_task, count, count);
  return responses;
}

void make_spread_exact(const LaplacePosterior& posterior, const LinearizedSensors& sensors,
                       const std::vector<std::size_t>& present, std::vector<double>& spread, Reporter& reporter) {
  constexpr std::string_view task = "exact spread at the sensors";
  const PosteriorGaussian gaussian(posterior);
  const std::int64_t count = std::ssize(present), block = 8 * gaussian.block_width();
  const double tolerance = std::max(full_accuracy, 0.01 * spread_tolerance(posterior.eigenpairs()));
  for (std::int64_t done = 0; done < count;) {
    reporter.progress(task, done, count);
    for (const double variance :
         gaussian.variance_each(sensors.exact_from->sensitivities(done, std::min(block, count - done), tolerance))) {
      const std::size_t reading = present[done++];
      spread[reading] = sensors.noise_std[reading] * std::sqrt(variance);
    }
  }
  reporter.progress(task, count, count);
}

/// The regularised upper incomplete gamma function: its series below the mean, and Lentz's continued fraction above.
double gamma_tail(double shape, double x) {
  if (!(x > 0)) return 1;
  const double front = std::exp(shape * std::log(x) - x - std::lgamma(shape));
  if (x < shape + 1) {
    double term = 1 / shape, sum = term;
    for (int n = 1; term > 1e-16 * sum; ++n) sum += term *= x / (shape + n);
    return std::max(0.0, 1 - front * sum);
  }
  double denominator = x + 1 - shape, above = 1e300, below = 1 / denominator, fraction = below;
  for (int n = 1; std::abs(above * below - 1) > 1e-14; ++n) {
    const double numerator = n * (shape - n);
    denominator += 2;
    below = 1 / (denominator + numerator * below);
    above = denominator + numerator / above;
    fraction *= above * below;
  }
  return front * fraction;
}

/// Against the multiple of a chi-square that has this mean and twice this sum of `squared_weights` for its variance.
ChiSquare chi_square_test(double value, double mean, double squared_weights) {
  const double scale = squared_weights / mean;
  return {value, mean, gamma_tail(mean / scale / 2, value / scale / 2)};
}

// With B the `responses` over the noise, the fit follows the data by Bᵀ (I + B Bᵀ)⁻¹ B, and the residuals have the
// covariance of the identity less that. The eigenvalues in place of B Bᵀ could give a leverage above 1, since they hold
// the model's second derivatives too.
void add_leverages(const LinearizedSensors& sensors, const std::vector<std::size_t>& present, Eigen::MatrixXd responses,
                   SensorFit& fit) {
  const Eigen::Index pairs = responses.rows();
  for (std::size_t i = 0; i < sensors.residuals.size(); ++i) {
    for (double& response : std::span(responses.data() + i * pairs, pairs)) {
      response = std::isnan(sensors.residuals[i]) ? 0 : response / sensors.noise_std[i];
    }
  }
  Eigen::MatrixXd curvature = Eigen::MatrixXd::Identity(pairs, pairs), inverse = curvature;
  if (pairs > 0) {
    curvature.selfadjointView<Eigen::Lower>().rankUpdate(responses);
    const Eigen::LLT<Eigen::MatrixXd> factors(curvature);
    factors.matrixL().solveInPlace(responses);
    factors.matrixL().solveInPlace(inverse);
    factors.matrixU().solveInPlace(inverse);
  }

  fit.leverage = fit.studentized_residuals = std::vector<double>(sensors.residuals.size(), NAN);
  double squares = 0, freedom = 0;
  for (const std::size_t i : present) {
    const double standardized = sensors.residuals[i] / sensors.noise_std[i];
    fit.leverage[i] = std::min(1.0, responses.col(static_cast<Eigen::Index>(i)).squaredNorm());
    const double left = 1 - fit.leverage[i];
    if (left >= least_residual_variance) fit.studentized_residuals[i] = standardized / std::sqrt(left);
    squares += standardized * standardized;
    freedom += left;
  }
  const auto count = static_cast<double>(present.size());
  if (freedom >= least_residual_variance) {
    const double squared_weights = count - static_cast<double>(pairs) + inverse.squaredNorm();
    fit.residuals = chi_square_test(
        squares, freedom, std::clamp(squared_weights, freedom * freedom / count, freedom * std::min(1.0, freedom)));
  }
}

/// Twice the least cost of a linear model is a chi-square with a degree of freedom for each reading.
ChiSquare cost_test(const LaplacePosterior& posterior, const LinearizedSensors& sensors,
                    const std::vector<std::size_t>& present) {
  Vector pull = posterior.mean();
  pull.add(-1, posterior.prior().mean());
  double squares = dot(pull, posterior.prior().apply_precision(pull));
  for (const std::size_t i : present) squares += std::pow(sensors.residuals[i] / sensors.noise_std[i], 2);
  const auto count = static_cast<double>(present.size());
  return chi_square_test(squares, count, count);
}

}  // namespace

SensorFit fit_sensors(const LaplacePosterior& posterior, const LinearizedSensors& sensors, Reporter& reporter) {
  const Eigenpairs& pairs = posterior.eigenpairs();
  const std::size_t readings = sensors.residuals.size();
  const bool has_room = static_cast<double>(readings * pairs.values.size()) <= sensors.most_responses;
  std::vector<double> variances(readings, 0.0);
  Eigen::MatrixXd responses =
      eigenvector_responses(pairs, sensors, has_room && sensors.has_independent_gaussian_noise, variances, reporter);
  SensorFit fit;
  // A missing reading has had no say in the eigenvectors, so they may miss most of its spread.
  fit.predicted_std.assign(readings, NAN);
  std::vector<std::size_t> present;
  for (std::size_t i = 0; i < readings; ++i) {
    if (std::isnan(sensors.residuals[i])) continue;
    present.push_back(i);
    fit.predicted_std[i] = std::sqrt(variances[i]);
  }
  if (sensors.exact_from != nullptr) make_spread_exact(posterior, sensors, present, fit.predicted_std, reporter);
  if (!sensors.has_independent_gaussian_noise) return fit;

  fit.predictive_std.assign(readings, NAN);
  for (const std::size_t i : present) fit.predictive_std[i] = std::hypot(fit.predicted_std[i], sensors.noise_std[i]);
  if (sensors.has_gaussian_prior) fit.cost = cost_test(posterior, sensors, present);
  if (has_room) {
    add_leverages(sensors, present, std::move(responses), fit);
  } else {
    reporter.note(fmt::format("there are no leverages: {} eigenvectors times {} readings are over the limit of {:.0f}",
                              pairs.values.size(), readings, sensors.most_responses));
  }
  return fit;
}

}  // namespace infem
