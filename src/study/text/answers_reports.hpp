#pragma once

#include <string>
#include <vector>

#include "study/answers/answers_summary.hpp"

// Rows of the closing report.
namespace infem {

[[nodiscard]] std::string posterior_report(const PosteriorSummary& posterior);
/// Its name, with its point, time, experiment and component.
[[nodiscard]] std::string prediction_title(const Prediction& prediction);
[[nodiscard]] std::string predictions_report(const std::vector<Prediction>& predictions);

}  // namespace infem
