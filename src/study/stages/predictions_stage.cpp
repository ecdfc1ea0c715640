#include <algorithm>

#include "study/answers/predictor.hpp"
#include "study/stages/stages.hpp"

namespace infem {
namespace {

void set_values(std::vector<Prediction>& predictions, std::optional<double> Prediction::* entry,
                const std::vector<double>& values) {
  for (std::size_t i = 0; i < predictions.size(); ++i) predictions[i].*entry = values[i];
}

/// As in m_gradient_of_head.2 for head[2].
std::string gradient_suffix(std::string quantity) {
  std::erase(quantity, ']');
  std::ranges::replace(quantity, '[', '.');
  return "_gradient_of_" + quantity;
}

}  // namespace

void run_predictions_stage(Run& run, const PredictRequest& request) {
  std::vector<Vector> gradients;
  run.compute_with_checkpoints(stage::predictions, settings_of(request), [&](Checkpoints& checkpoints) {
    const PdeModel& model = run.model();
    const LaplacePosterior* posterior = request.under_posterior ? &posterior_of(run, *run.file().laplace) : nullptr;
    run.found().on_device.point.reset();
    const Predictor predictor(request, model, run.setup().groups());
    std::vector<Prediction> predictions = predictor.predict(posterior, checkpoints, run.log());
    if (run.found().truth)
      set_values(predictions, &Prediction::truth, predictor.values_at(run.found().truth.in(model)));
    if (request.gradient_fields) {
      gradients = predictor.gradient_fields(posterior != nullptr ? posterior->mean() : model.prior().mean());
    }
    run.summary().predictions = std::move(predictions);
  });
  run.end_stage(stage::predictions);
  run.save([&](FieldOutput& fields) {
    for (std::size_t i = 0; i < gradients.size(); ++i)
      fields.add_parameters(gradient_suffix(request.names[i]), gradients[i]);
  });
}

void run_quantities_stage(Run& run, const PredictRequest& request, const ParameterValue& at) {
  run.setup().run_stage(stage::forward, [&] {
    const Predictor predictor(request, run.model(), nullptr);
    std::vector<Prediction> predictions = predictor.blank_predictions();
    set_values(predictions, &Prediction::value, predictor.values_at(run.model().interpolate_parameter(at)));
    run.summary().predictions = std::move(predictions);
  });
  run.end_stage(stage::predictions);
  run.announce_stage();
}

}  // namespace infem
