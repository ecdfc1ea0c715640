#pragma once

#include <string>
#include <vector>

#include "study/answers/answers_summary.hpp"

// Rows of the closing report.
namespace infem {

[[nodiscard]] std::string posterior_report(const PosteriorSummary& posterior);
[[nodiscard]] std::string predictions_report(const std::vector<Prediction>& predictions);

}  // namespace infem
