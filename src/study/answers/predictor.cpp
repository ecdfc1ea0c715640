#include "study/answers/predictor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "form/node.hpp"
#include "inference/posterior/gaussian.hpp"
#include "inference/predictions/forecasts.hpp"
#include "study/answers/forward_solves.hpp"

namespace infem {

/// Linearizes one quantity after the other at a parameter. A nonlinear PDE is solved from afar only once.
class Predictor::AtCentre {
 public:
  AtCentre(const Predictor& predictor, const Vector& centre) : predictor_(predictor), centre_(centre) {}

  std::shared_ptr<const Linearization> linearize(std::size_t quantity) {
    const Quantities& quantities = predictor_.quantities_;
    if (!predictor_.model_.is_linear() && !solved_)
      solved_ = linearize_afresh(*quantities.values_only(), centre_, true);
    return quantities.derivatives_of(quantity)->linearize(centre_, {.nearby = solved_.get()});
  }
  void release() { solved_.reset(); }

 private:
  const Predictor& predictor_;
  const Vector& centre_;
  std::shared_ptr<const Linearization> solved_;
};

Predictor::Predictor(const PredictRequest& request, const PdeModel& model, const ModelGroups* groups)
    : request_(request), model_(model), groups_(groups), quantities_(model, request.sets) {}

std::vector<Prediction> Predictor::blank_predictions() const {
  const ModelDescription& description = model_.description();
  std::vector<Prediction> predictions;
  for (const SensorSet& set : request_.sets) {
    const std::size_t components = set.observed.components.size();
    for (std::size_t reading = 0; reading < set.reading_count(); ++reading) {
      const std::size_t i = predictions.size(), sensor = reading / components;
      Prediction& prediction = predictions.emplace_back();
      prediction.name = request_.names[i];
      prediction.levels = request_.options.levels;
      prediction.thresholds = request_.thresholds[i];
      if (!set.places.points.empty()) {
        const Point& point = set.places.points[sensor];
        prediction.at.assign(point.begin(), point.begin() + description.mesh.dimension);
      }
      if (const auto& time = description.pde.time) prediction.t = set.times.empty() ? time->end : set.times[sensor];
      if (!description.experiments.empty()) {
        prediction.experiment = description.experiments[set.experiments.empty() ? 0 : set.experiments[sensor]].name;
      }
      if (components > 1) prediction.component = static_cast<int>(reading % components);
    }
  }
  return predictions;
}

std::vector<Prediction> Predictor::predict(const LaplacePosterior* posterior, Checkpoints& checkpoints,
                                           Reporter& reporter) const {
  std::vector<Prediction> predictions = blank_predictions();
  DrawnSeries series(forecast_series({"prior", "posterior"}), checkpoints, reporter);
  const auto forecast = [&](const Prior& gaussian, const char* name, std::optional<Forecast> Prediction::* entry) {
    AtCentre at_mean(*this, gaussian.mean());
    const auto linearize = [&](std::size_t quantity) {
      auto point = at_mean.linearize(quantity);
      const double value = PdeModel::predicted_at(*point)[quantity];
      return std::pair(value, std::move(point));
    };
    const auto sampled = [&] {
      at_mean.release();
      const Quantities solving = groups_ != nullptr ? Quantities(groups_->copy(), request_.sets) : quantities_;
      return sampled_around(gaussian.mean(),
                            {solving.values_only(), !model_.is_linear(), quantities_.size(),
                             [](const Linearization& point) { return PdeModel::predicted_at(point); }},
                            groups_);
    };
    std::vector<Forecast> found = make_forecasts(
        gaussian, name, {request_.names, request_.thresholds, linearize, sampled}, request_.options, series, reporter);
    for (std::size_t i = 0; i < found.size(); ++i) predictions[i].*entry = std::move(found[i]);
  };
  if (request_.under_prior)
    forecast(groups_ != nullptr ? groups_->prior() : model_.prior(), "prior", &Prediction::prior);
  if (posterior == nullptr) return predictions;
  if (model_.prior().bounds() != nullptr) {
    reporter.warning("the predictions draw from the Laplace posterior, which does not keep to the parameters' bounds");
  }
  forecast(PosteriorGaussian(*posterior), "posterior", &Prediction::posterior);
  return predictions;
}

std::vector<double> Predictor::values_at(const Vector& parameter) const {
  return PdeModel::predicted_at(*linearize_afresh(*quantities_.values_only(), parameter, !model_.is_linear()));
}

std::vector<Vector> Predictor::gradient_fields(const Vector& parameter) const {
  AtCentre at(*this, parameter);
  const auto problem = quantities_.values_only();
  std::vector<Vector> fields;
  while (fields.size() < quantities_.size()) {
    fields.push_back(problem->solve_mass(at.linearize(fields.size())->misfit_gradient()));
  }
  return fields;
}

std::string settings_of(const PredictRequest& request) {
  const ForecastOptions& options = request.options;
  std::string text = fmt::format("{} {} {} {} {} {}", request.names, request.thresholds, options.order, options.rank,
                                 options.levels, options.key);
  const auto add = [&](const form::Expr& expression) { text += fmt::format(" {:x}", expression.node().hash); };
  for (const SensorSet& set : request.sets) {
    text += fmt::format("; {} {} {} {} {} {} {}", static_cast<int>(set.kind), set.is_total, set.places.points, set.ends,
                        set.places.snap, set.times, set.experiments);
    std::ranges::for_each(set.observed.components, add);
    for (const Selection& part : set.parts) {
      text += fmt::format(" {}", part.on);
      add(part.where.value_or(1));
      for (const Selection::Condition& condition : part.also) add(condition.holds);
    }
  }
  return text;
}

}  // namespace infem
