#include "study/answers/posterior_answers.hpp"

#include <utility>

#include "infem/errors.hpp"
#include "inference/posterior/sensor_fit.hpp"
#include "inference/predictions/quadratic_form.hpp"
#include "study/answers/forward_solves.hpp"

namespace infem {

VarianceSpread ModelPosterior::spread(const VarianceFieldOptions& options, bool exact_traces,
                                      Reporter& reporter) const {
  const std::shared_ptr<const InverseProblem> problem = model.inverse_problem(readings);
  ParameterMeasure measure{[&](const Vector& v) { return problem->apply_mass(v); }, {}, {}};
  const std::size_t count = description.parameters.size();
  for (const ParameterDescription& parameter : description.parameters) measure.names.push_back(parameter.name);
  for (std::size_t i = 0; count > 1 && i < count; ++i) {
    const Vector zeros(gaussian.mean().layout());
    Vector ones = zeros;
    ones.fill(1);
    std::vector<bool> is_taken(count, false);
    is_taken[i] = true;
    measure.parts.push_back(model.mix_parameters(ones, zeros, is_taken));
  }
  return variance_spread(gaussian, measure, options, exact_traces, reporter);
}

SensorFit ModelPosterior::sensor_fit(const std::vector<double>& predicted,
                                     const std::function<const Linearization&()>& point, bool exact,
                                     Reporter& reporter) const {
  LinearizedSensors sensors;
  sensors.residuals = readings.values;
  for (std::size_t i = 0; i < predicted.size(); ++i) sensors.residuals[i] -= predicted[i];
  sensors.noise_std = readings.noise_std;
  sensors.has_independent_gaussian_noise = !readings.noise && !description.misfit;
  sensors.has_gaussian_prior = model.prior().is_gaussian();
  sensors.increments = [&](std::span<const Vector> directions, double tolerance) {
    return ModelGroups::predicted_increments(point(), directions, tolerance);
  };
  if (exact && sensors.has_independent_gaussian_noise) {
    sensors.exact_from = &point();
  } else if (exact) {
    reporter.warning(
        "the exact spread at the sensors needs independent Gaussian noise, so it is that along the eigenvectors");
  }
  return fit_sensors(gaussian, sensors, reporter);
}

GaussianCheck ModelPosterior::check(const GaussianCheckOptions& options, Checkpoints& checkpoints,
                                    Reporter& reporter) const {
  if (!model.prior().is_gaussian()) {
    throw InputError("the check needs Gaussian priors, and a parameter has bounds or total variation");
  }
  ForwardFunction misfit{(groups != nullptr ? groups->copy() : model).inverse_problem(readings), !model.is_linear(), 1,
                         [](const Linearization& point) { return std::vector{point.misfit()}; }};
  return check_gaussian(gaussian, sampled_around(gaussian.mean(), std::move(misfit), groups), options, checkpoints,
                        reporter);
}

double interval_stds(double credibility) { return normal_quantile((1 + credibility) / 2); }

}  // namespace infem
