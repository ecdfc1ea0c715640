#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "study/answers/answers_summary.hpp"

// Parts of summary.json.
namespace infem {

/// Keys for the table `laplace`.
[[nodiscard]] nlohmann::ordered_json posterior_json(const PosteriorSummary& posterior);
/// By name.
[[nodiscard]] nlohmann::ordered_json predictions_json(const std::vector<Prediction>& predictions);

}  // namespace infem
