#include "study/output/answers_json.hpp"

#include <nlohmann/json.hpp>

namespace infem {
namespace {

using Json = nlohmann::ordered_json;

Json chi_square_json(const ChiSquare& test) {
  return {{"value", test.value}, {"degrees_of_freedom", test.degrees_of_freedom}, {"p_value", test.p_value}};
}

Json gaussian_check_json(const GaussianCheck& check) {
  return {{"verdict", name_of(check.verdict)},
          {"samples", check.samples},
          {"failed", check.failed},
          {"effective_samples", check.effective_samples},
          {"pareto_k", check.pareto_k},
          {"log_weight_std", check.log_weight_std}};
}

Json figures_json(const Distribution& distribution, double Estimate::* part) {
  const auto list = [&](const std::vector<Estimate>& estimates) {
    Json numbers = Json::array();
    for (const Estimate& estimate : estimates) numbers.push_back(estimate.*part);
    return numbers;
  };
  return {{"mean", distribution.mean.*part},
          {"std", distribution.std.*part},
          {"quantiles", list(distribution.quantiles)},
          {"exceedances", list(distribution.exceedances)}};
}

Json distribution_json(const Distribution& distribution) {
  Json json = figures_json(distribution, &Estimate::value);
  json["errors"] = figures_json(distribution, &Estimate::error);
  return json;
}

Json forecast_json(const Forecast& forecast) {
  Json json = {{"method", forecast.monte_carlo    ? "monte_carlo"
                          : forecast.second_order ? "second_order"
                                                  : "first_order"}};
  json.update(distribution_json(forecast.best()));
  json["at_mean"] = forecast.at_mean;
  json["first_order"] = distribution_json(forecast.first_order);
  if (forecast.second_order) {
    json["second_order"] = distribution_json(*forecast.second_order);
    json.update({{"eigenvalues", forecast.eigenvalues}, {"hessian_actions", forecast.hessian_actions}});
  }
  if (forecast.monte_carlo) {
    json["monte_carlo"] = distribution_json(*forecast.monte_carlo);
    json["variance_reduction"] = forecast.variance_reduction;
  }
  if (!forecast.samples.empty()) json.update({{"failed", forecast.failed}, {"samples", forecast.samples}});
  return json;
}

}  // namespace

Json posterior_json(const PosteriorSummary& posterior) {
  const Information& information = posterior.information;
  Json json = {{"credibility", posterior.credibility}};
  json["information"] = {{"informed_directions", information.informed_directions},
                         {"effective_parameters", information.effective_parameters},
                         {"gain", information.gain},
                         {"expected_gain", information.expected_gain}};
  for (const VarianceTrace& trace : posterior.traces) {
    json["traces"][trace.parameter] = {
        {"prior", trace.prior}, {"posterior", trace.posterior}, {"removed", trace.removed}, {"error", trace.error}};
  }
  if (const auto& fit = posterior.fit) {
    if (fit->residuals) json["fit"]["residuals"] = chi_square_json(*fit->residuals);
    if (fit->cost) json["fit"]["cost"] = chi_square_json(*fit->cost);
  }
  if (posterior.check) json["check"] = gaussian_check_json(*posterior.check);
  return json;
}

Json predictions_json(const std::vector<Prediction>& predictions) {
  Json all = Json::object();
  for (const Prediction& prediction : predictions) {
    Json& json = all[prediction.name];
    if (!prediction.at.empty()) json["at"] = prediction.at;
    if (prediction.t) json["t"] = *prediction.t;
    if (!prediction.experiment.empty()) json["experiment"] = prediction.experiment;
    if (prediction.component) json["component"] = *prediction.component;
    if (prediction.value) {
      json["value"] = *prediction.value;
      continue;
    }
    json["levels"] = prediction.levels;
    json["thresholds"] = prediction.thresholds;
    if (prediction.truth) json["truth"] = *prediction.truth;
    if (prediction.prior) json["prior"] = forecast_json(*prediction.prior);
    if (prediction.posterior) json["posterior"] = forecast_json(*prediction.posterior);
  }
  return all;
}

}  // namespace infem
