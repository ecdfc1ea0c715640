#pragma once

#include <string>
#include <vector>

#include "infem/answers.hpp"
#include "inference/checkpoints.hpp"
#include "inference/laplace.hpp"
#include "model/groups/model_groups.hpp"
#include "model/quantities/quantities.hpp"
#include "study/answers/requests.hpp"

namespace infem {

/// The quantities of a [predict] table on a model, for runs and for programs. Every method is collective.
class Predictor {
 public:
  /// It borrows `request` and the `groups`, which may be null. Throws InputError as `Quantities` does.
  Predictor(const PredictRequest& request, const PdeModel& model, const ModelGroups* groups);

  /// With their names, levels and thresholds alone.
  [[nodiscard]] std::vector<Prediction> blank_predictions() const;
  /// Under the prior if the request says so, and under `posterior` unless that is null.
  [[nodiscard]] std::vector<Prediction> predict(const LaplacePosterior* posterior, Checkpoints& checkpoints,
                                                Reporter& reporter) const;
  [[nodiscard]] std::vector<double> values_at(const Vector& parameter) const;
  /// M⁻¹ times the gradient of each.
  [[nodiscard]] std::vector<Vector> gradient_fields(const Vector& parameter) const;

 private:
  class AtCentre;

  const PredictRequest& request_;
  PdeModel model_;
  const ModelGroups* groups_;
  Quantities quantities_;
};

/// All that the results of `request` depend on, but for the number of draws, as text.
[[nodiscard]] std::string settings_of(const PredictRequest& request);

}  // namespace infem
