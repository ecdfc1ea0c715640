#include "study/map_advice.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace infem {
namespace {

/// The gradient at the prior mean grows as 1 / noise², so precise data can meet the tolerance early.
void warn_of_loose_tolerance(double distance_bound, Reporter& reporter) {
  if (distance_bound <= 0.3) return;
  reporter.warning(fmt::format(
      "the gradient met map.rel_tolerance, but the minimum may still be up to {:.2g} posterior standard deviations "
      "away; lower map.rel_tolerance",
      distance_bound));
}

void warn_of_poor_fit(const DataSummary& set, Reporter& reporter) {
  if (set.is_robust) {
    if (2 * set.outliers <= set.readings) return;
    return reporter.warning(fmt::format(
        "the MAP point misses {} of the {} readings{} by over 3 times noise_std, and treats them as outliers; check "
        "noise_std, the units of the data and the model",
        set.outliers, set.readings, set.name.empty() ? "" : " of " + set.name));
  }
  const double rms = set.rms_standardized_residual();
  constexpr double beyond_chance = 3;
  if (rms <= beyond_chance) return;
  reporter.warning(
      fmt::format("the MAP point misses the data{} by {:.3g} times noise_std (root mean square), so its uncertainty is "
                  "understated; check noise_std, the units of the data, the model, and whether the prior is too narrow",
                  set.name.empty() ? "" : " " + set.name, rms));
}

}  // namespace

void advise_on_map_point(const MapResult& result, const InverseProblem& problem, const std::vector<DataSummary>& data,
                         Reporter& reporter) {
  if (!result.converged()) return;
  // Of a misfit of the user's own, the residuals say nothing.
  const bool knows_noise = problem.is_least_squares() ||
                           std::ranges::any_of(data, [](const DataSummary& set) { return !set.noise.empty(); });
  for (const DataSummary& set : data) {
    if (knows_noise) warn_of_poor_fit(set, reporter);
  }
  warn_of_loose_tolerance(result.distance_bound, reporter);
}

}  // namespace infem
