#include <doctest/doctest.h>

#include <Eigen/LU>
#include <cmath>

#include "base/random.hpp"
#include "dense_problem.hpp"
#include "inference/posterior/gaussian.hpp"
#include "inference/posterior/gaussian_check.hpp"
#include "inference/posterior/information.hpp"
#include "inference/posterior/sensor_fit.hpp"
#include "inference/predictions/control_variate.hpp"
#include "inference/predictions/expansion.hpp"
#include "inference/predictions/flat_forecasts.hpp"
#include "inference/predictions/forecasts.hpp"

namespace infem::test {
namespace {

auto within(double expected, double tolerance) { return doctest::Approx(expected).epsilon(tolerance).scale(0); }

/// A linear problem with its exact posterior.
struct LinearCase {
  explicit LinearCase(int size = 40, int kept = 8)
      : problem(DenseProblem::Response::linear, size, 8, 0.05, 1), rank(kept) {}

  DenseProblem problem;
  int rank;
  const DensePrior& prior = problem.prior();
  MatrixXd covariance = inverse(problem.sensors.transpose() * problem.sensors + prior.precision);
  VectorXd mean = dense(prior.mean()) - covariance * problem.gradient(dense(prior.mean()));
  std::shared_ptr<const Linearization> point = problem.linearize(prior.spread(mean), {});
  LaplacePosterior posterior{prior, prior.spread(mean), find_eigenpairs(problem, *point, {.rank = rank})};

  [[nodiscard]] LinearizedSensors sensors() const {
    LinearizedSensors result;
    const VectorXd residuals = problem.data - problem.predict(mean);
    result.residuals.assign(residuals.begin(), residuals.end());
    result.noise_std.assign(8, 1);
    result.increments = [this](std::span<const Vector> directions, double) {
      return one_by_one(directions, [&](const Vector& v) {
        const VectorXd moved = problem.sensors * dense(v);
        return std::vector<double>(moved.begin(), moved.end());
      });
    };
    return result;
  }
};

SampledFunction sampled(const std::function<double(const VectorXd&)>& function) {
  return {1, 1, [function](std::span<const Vector> parameters) {
            return one_by_one(parameters, [&](const Vector& parameter) { return function(dense(parameter)); });
          }};
}

/// A quantity with this gradient and Hessian.
class GivenDerivatives final : public Linearization {
 public:
  GivenDerivatives(const DensePrior& prior, const VectorXd& gradient, MatrixXd hessian)
      : prior_(prior), gradient_(prior.spread(gradient)), hessian_(std::move(hessian)) {}
  [[nodiscard]] const Vector& parameter() const override { return prior_.mean(); }
  [[nodiscard]] double misfit() const override { return 0; }
  [[nodiscard]] const Vector& misfit_gradient() const override { return gradient_; }
  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind, double) const override {
    return prior_.spread(hessian_ * dense(direction));
  }
  [[nodiscard]] std::vector<Vector> sensitivities(std::int64_t, std::int64_t, double) const override { return {}; }

 private:
  const DensePrior& prior_;
  Vector gradient_;
  MatrixXd hessian_;
};

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("the information gain is the divergence between the dense Gaussians") {
    const LinearCase linear;
    const MatrixXd ratio = linear.prior.precision * linear.covariance;
    const VectorXd pull = linear.mean - dense(linear.prior.mean());
    const double log_determinant = std::log(ratio.determinant());
    const Information found = information_of(linear.posterior);
    CHECK(found.gain ==
          within((ratio.trace() - 40 + pull.dot(linear.prior.precision * pull) - log_determinant) / 2, 1e-7));
    CHECK(found.expected_gain == within(-log_determinant / 2, 1e-7));
    CHECK(found.effective_parameters == within(40 - ratio.trace(), 1e-7));
  }

  TEST_CASE("traces are those of the dense covariances, exactly or within their errors") {
    const LinearCase linear;
    // Not diagonal, so that an exact variance field alone does not give the trace.
    MatrixXd mass = MatrixXd(linear.prior.mass.asDiagonal());
    mass.diagonal(1).setConstant(0.2 * linear.prior.mass.minCoeff());
    mass.diagonal(-1) = mass.diagonal(1);
    const ParameterMeasure measure{[&](const Vector& v) { return linear.prior.spread(mass * dense(v)); }, {"m"}, {}};
    const double before = (mass * linear.prior.covariance).trace(), after = (mass * linear.covariance).trace();
    const auto trace_by = [&](const VarianceFieldOptions& options, bool exact) {
      return variance_spread(linear.posterior, measure, options, exact).traces.at(0);
    };
    const VarianceTrace exact = trace_by({}, true), lumped = trace_by({}, false);
    const VarianceTrace drawn = trace_by({.exact_up_to = 0, .samples = 100}, false);
    CHECK(exact.prior == within(before, 1e-8));
    CHECK(exact.posterior == within(after, 1e-7));
    CHECK(exact.error == 0);
    for (const VarianceTrace& trace : {lumped, drawn}) {
      CHECK(std::abs(trace.posterior - after) < 4 * trace.error);
      CHECK(trace.removed == within(before - after, 1e-7));
    }
    CHECK(drawn.error < 0.1 * after);
    CHECK(lumped.error < 0.05 * after);
  }

  TEST_CASE("the second-order expansion has the moments of the dense quadratic form") {
    const LinearCase linear(24);
    const PosteriorGaussian gaussian(linear.posterior);
    const VectorXd gradient = random_matrix(24, 1, 3);
    const MatrixXd random = random_matrix(24, 24, 4), hessian = random + random.transpose();
    const MatrixXd product = linear.covariance * hessian;
    const double first = gradient.dot(linear.covariance * gradient), mean = 2 + product.trace() / 2;
    const double std = std::sqrt(first + (product * product).trace() / 2);
    const GivenDerivatives point(linear.prior, gradient, hessian);
    const auto with_rank = [&](int rank) {
      return Expansion(gaussian, 2, point, {.rank = rank}, [] {}).forecast({}, {});
    };

    const Forecast whole = with_rank(24), partial = with_rank(6);
    CHECK(whole.first_order.std.value == within(std::sqrt(first), 1e-7));
    CHECK(whole.second_order->mean.value == within(mean, 1e-7));
    CHECK(whole.second_order->std.value == within(std, 1e-7));
    CHECK(whole.second_order->mean.error == 0);
    CHECK(std::abs(partial.second_order->mean.value - mean) < 4 * partial.second_order->mean.error);
    CHECK(std::abs(partial.second_order->std.value - std) < 4 * partial.second_order->std.error);
    CHECK(partial.second_order->std.error < 0.1 * std);
    CHECK(partial.hessian_actions == 1 + 6 + 8);
  }
}

TEST_CASE("the spread and the leverages at the sensors are those of the hat matrix") {
  const LinearCase linear;
  const MatrixXd hat = linear.problem.sensors * linear.covariance * linear.problem.sensors.transpose();
  LinearizedSensors sensors = linear.sensors();
  const SensorFit fit = fit_sensors(linear.posterior, sensors);
  for (int i = 0; i < 8; ++i) {
    CHECK(fit.predicted_std[i] == within(std::sqrt(hat(i, i)), 1e-6));
    CHECK(fit.predictive_std[i] == within(std::sqrt(1 + hat(i, i)), 1e-6));
    CHECK(fit.studentized_residuals[i] == within(sensors.residuals[i] / std::sqrt(1 - hat(i, i)), 1e-6));
  }
  CHECK(fit.residuals->degrees_of_freedom == within(8 - hat.trace(), 1e-6));
  const double cost = linear.problem.cost(linear.mean);
  CHECK(fit.cost->value == within(2 * cost, 1e-9));
  CHECK(fit.cost->p_value == within(std::exp(-cost) * (1 + cost + cost * cost / 2 + std::pow(cost, 3) / 6), 1e-9));

  sensors.most_responses = 10;
  RecordingReporter reporter;
  const SensorFit lean = fit_sensors(linear.posterior, sensors, reporter);
  CHECK(lean.predicted_std == fit.predicted_std);
  CHECK(lean.leverage.empty());
  CHECK(reporter.notes.find("no leverages") != std::string::npos);
}

TEST_CASE("the chance of a poor fit is right far into the tail") {
  const LinearCase linear;
  for (const double shift : {0.0, 1.5, 8.0}) {
    LinearizedSensors sensors = linear.sensors();
    for (double& residual : sensors.residuals) residual += shift;
    const ChiSquare test = fit_sensors(linear.posterior, sensors).cost.value();
    const double half = test.value / 2;
    CHECK(test.p_value == within(std::exp(-half) * (1 + half + half * half / 2 + std::pow(half, 3) / 6), 1e-10));
  }
}

TEST_CASE("the exact spread at the sensors has what few eigenvectors miss") {
  const LinearCase linear(40, 3);
  LinearizedSensors sensors = linear.sensors();
  const SensorFit along = fit_sensors(linear.posterior, sensors);
  sensors.exact_from = linear.point.get();
  const SensorFit exact = fit_sensors(linear.posterior, sensors);
  for (int i = 0; i < 8; ++i) {
    const Vector sensor = linear.prior.spread(linear.problem.sensors.row(i).transpose());
    CHECK(exact.predicted_std[i] == within(std::sqrt(linear.posterior.variances({&sensor, 1})[0].posterior), 1e-8));
    CHECK(along.predicted_std[i] < exact.predicted_std[i]);
  }
}

TEST_CASE("importance weights are equal for a linear model, and expose a posterior that is not the Gaussian") {
  const LinearCase linear;
  const auto misfit = [&](const VectorXd& m) {
    return (linear.problem.predict(m) - linear.problem.data).squaredNorm() / 2;
  };
  RecordingReporter quiet, warned;
  const GaussianCheck good = check_gaussian(linear.posterior, sampled(misfit), {}, Checkpoints::none(), quiet);
  CHECK(good.effective_samples == within(100, 1e-8));
  CHECK(std::abs(good.log_weights[7]) < 1e-5);
  CHECK(good.verdict == GaussianCheck::Verdict::good);
  CHECK(quiet.warnings.empty());

  const auto bent = [&](const VectorXd& m) {
    return misfit(m) + 3 * std::pow((linear.problem.sensors * (m - linear.mean)).squaredNorm(), 2);
  };
  const GaussianCheck poor = check_gaussian(linear.posterior, sampled(bent), {}, Checkpoints::none(), warned);
  CHECK(poor.verdict == GaussianCheck::Verdict::poor);
  CHECK(warned.warnings.find("[mcmc]") != std::string::npos);
}

TEST_CASE("the tail of Pareto weights has its known shape, and failed draws weigh nothing") {
  for (const double shape : {0.2, 0.9}) {
    std::vector<double> logs(4000);
    for (std::size_t i = 0; i < logs.size(); ++i) logs[i] = -shape * std::log((static_cast<double>(i) + 0.5) / 4000);
    CHECK(std::abs(judge_weights(logs).pareto_k - shape) < 0.05);
  }
  const GaussianCheck check = judge_weights({0, 0, 0, NAN});
  CHECK(check.failed == 1);
  CHECK(check.effective_samples == 3);
  CHECK(check.verdict == GaussianCheck::Verdict::rough);
}

TEST_CASE("a quadratic form has the chances of its closed forms") {
  const auto above = [](double x) { return std::erfc(x / std::sqrt(2.0)) / 2; };
  const QuadraticForm::Term normal{.slope = 3}, two_squares{.curvature = 2, .copies = 2},
      shifted{.slope = 2, .curvature = -2};
  CHECK(QuadraticForm(1, {&normal, 1}).quantile(0.975) == within(1 + 3 * 1.959963984540054, 1e-9));
  CHECK(normal_quantile(0.975) == within(1.959963984540054, 1e-12));
  for (const double x : {0.3, 2.0, 9.0}) {
    CHECK(std::abs(QuadraticForm(0, {&two_squares, 1}).exceedance(x) - std::exp(-x / 2)) < 1e-6);
    CHECK(std::abs(QuadraticForm(0, {&two_squares, 1}).density(x) - std::exp(-x / 2) / 2) < 1e-5);
    // 2 z - z² is 1 - (z - 1)².
    CHECK(std::abs(QuadraticForm(0, {&shifted, 1}).exceedance(1 - x) - above(1 - std::sqrt(x)) +
                   above(1 + std::sqrt(x))) < 1e-6);
  }
}

TEST_CASE("Monte Carlo with a control is as accurate as it claims, and far better than without") {
  const QuadraticForm::Term term{0.5, 0.25};
  const QuadraticForm control(1, {&term, 1});
  const std::vector<double> level = {0.9};
  constexpr int repeats = 30, count = 100;
  double squares = 0, claimed = 0, quantile_squares = 0, quantile_claimed = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    std::vector<double> values, controls;
    for (int i = 0; i < count; ++i) {
      const double z = random_normal(repeat, 2 * i), unseen = random_normal(repeat, 2 * i + 1);
      values.push_back(std::exp(0.5 * z + 0.05 * unseen));
      controls.push_back(1 + 0.5 * z + z * z / 8);
    }
    const Distribution found = estimate_with_control(values, controls, control, level, {}).distribution;
    squares += std::pow(found.mean.value - std::exp(0.2525 / 2), 2);
    claimed += std::pow(found.mean.error, 2);
    quantile_squares += std::pow(found.quantiles[0].value - std::exp(std::sqrt(0.2525) * 1.2815515655), 2);
    quantile_claimed += std::pow(found.quantiles[0].error, 2);
  }
  CHECK(std::sqrt(squares / claimed) == within(1, 0.4));
  CHECK(std::sqrt(quantile_squares / quantile_claimed) == within(1, 0.4));
  const double plain = std::exp(0.2525) * std::expm1(0.2525) / count;
  CHECK(squares / repeats < plain / 20);
}

TEST_CASE("forecasts of a lognormal quantity match it, count failed draws, and survive a checkpoint") {
  const DensePrior prior(20, Communicator::world());
  const VectorXd slope = VectorXd::Unit(20, 5) * (0.4 / std::sqrt(prior.covariance(5, 5)));
  const auto forecast_below = [&](double limit, Reporter& reporter) {
    const auto quantity = [&](const VectorXd& m) {
      const double value = std::exp(slope.dot(m - dense(prior.mean())));
      return value < limit ? value : NAN;
    };
    const auto linearize = [&](std::size_t) {
      return std::pair(1.0, std::make_shared<const GivenDerivatives>(prior, slope, slope * slope.transpose()));
    };
    DrawnSeries series({}, Checkpoints::none(), reporter);
    return make_forecasts(prior, "prior", {{"q"}, {{1.5}}, linearize, [&] { return sampled(quantity); }},
                          {.samples = 200, .levels = {0.9}}, series, reporter);
  };
  const std::vector<Forecast> forecasts = forecast_below(1e9, Reporter::silent());
  const Forecast& found = forecasts.at(0);
  CHECK(found.second_order->mean.value == within(1.08, 1e-9));
  CHECK(found.eigenvalues.at(0) == within(0.16, 1e-9));
  CHECK(std::abs(found.monte_carlo->mean.value - std::exp(0.08)) < 4 * found.monte_carlo->mean.error);
  CHECK(found.monte_carlo->quantiles[0].value == within(std::exp(0.4 * 1.2815515655), 1e-4));
  CHECK(found.monte_carlo->exceedances[0].value == within(std::erfc(std::log(1.5) / 0.4 / std::sqrt(2.0)) / 2, 1e-3));
  CHECK(found.variance_reduction > 100);

  const Forecast restored = unflatten_forecasts(flatten(forecasts)).at(0);
  CHECK(restored.samples == found.samples);
  CHECK(restored.monte_carlo->exceedances[0].error == found.monte_carlo->exceedances[0].error);
  CHECK(restored.variance_reduction == found.variance_reduction);

  RecordingReporter reporter;
  CHECK(forecast_below(2, reporter).at(0).failed ==
        std::ranges::count_if(found.samples, [](double q) { return q >= 2; }));
  CHECK(reporter.warnings.find("could not be solved") != std::string::npos);
}

}  // namespace infem::test
