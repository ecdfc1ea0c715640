#include "study/text/answers_reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "study/text/words.hpp"

namespace infem {
namespace {

constexpr std::size_t most_predictions_shown = 10;

std::string chi_square_report(const ChiSquare& test) {
  constexpr double unlikely = 1e-3;
  const char* remark = test.p_value < unlikely       ? "; noise_std or the prior is too tight, or the model is wrong"
                       : test.p_value > 1 - unlikely ? "; noise_std or the prior is wider than the data need"
                                                     : "";
  return row("chi-square", fmt::format("{:.4g} where {:.4g} is expected, p = {:.{}g}{}", test.value,
                                       test.degrees_of_freedom, test.p_value, test.p_value > 0.99 ? 4 : 2, remark));
}

/// With the digits that tell apart values which differ by a hundredth of `std`.
std::string beside_spread(double value, double std) {
  const double size = std::abs(value), ratio = std > 0 ? size / std : 1e3;
  const double whole_digits = size < 1e6 ? std::log10(std::max(size, 1.0) + 0.5) + 1 : 0;
  const double digits = std::clamp(std::log10(std::max(ratio, 1.0)) + 3, 3.0, 12.0);
  return fmt::format("{:.{}g}", value, static_cast<int>(std::max(digits, whole_digits)));
}

std::string prediction_report(const Prediction& prediction) {
  if (prediction.value)
    return row("quantity", fmt::format("{}: {:.8g}", prediction_title(prediction), *prediction.value));
  const Distribution& found = (prediction.posterior ? prediction.posterior : prediction.prior)->best();
  const auto number = [&](double value) { return beside_spread(value, found.std.value); };
  std::string line =
      fmt::format("{}{}: {}, std {:.3g}", prediction_title(prediction), prediction.posterior ? "" : " under the prior",
                  number(found.mean.value), found.std.value);
  if (prediction.posterior && prediction.prior)
    line += fmt::format(" (prior {:.3g})", prediction.prior->best().std.value);
  if (const std::vector<double>& levels = prediction.levels; levels.size() > 1) {
    line += fmt::format(", {:.4g} % from {} to {}", 100 * (levels.back() - levels.front()),
                        number(found.quantiles.front().value), number(found.quantiles.back().value));
  }
  if (prediction.truth) line += ", truth " + number(*prediction.truth);
  std::string text = row("prediction", line);
  for (std::size_t i = 0; i < std::min(prediction.thresholds.size(), most_predictions_shown); ++i) {
    const auto [chance, error] = found.exceedances[i];
    text += row("", fmt::format("above {:g} with a chance of {:.1f} %{}", prediction.thresholds[i], 100 * chance,
                                error >= 5e-4 ? fmt::format(", give or take {:.1f}", 100 * error) : ""));
  }
  return text;
}

}  // namespace

std::string prediction_title(const Prediction& prediction) {
  std::string title = prediction.name;
  if (!prediction.at.empty()) title += fmt::format(" at ({})", fmt::join(prediction.at, ", "));
  if (prediction.t) title += fmt::format(", t = {:g}", *prediction.t);
  if (!prediction.experiment.empty()) title += ", experiment " + prediction.experiment;
  if (prediction.component) title += fmt::format(", component {}", *prediction.component);
  return title;
}

std::string posterior_report(const PosteriorSummary& posterior) {
  const Information& information = posterior.information;
  std::string text = row("gain", fmt::format("{:.4g} nats of information, on {:.3g} effective parameters",
                                             information.gain, information.effective_parameters));
  for (const VarianceTrace& trace : posterior.traces) {
    text += row("variance", fmt::format("{}: the data leave {:.3g} % of the prior's", trace.parameter,
                                        100 * trace.posterior / trace.prior));
  }
  if (posterior.fit && posterior.fit->cost) text += chi_square_report(*posterior.fit->cost);
  if (const auto& check = posterior.check) {
    text += row("Gaussian", fmt::format("{}: weighed by the true posterior, {} draws are worth {:.3g}",
                                        name_of(check->verdict), check->samples, check->effective_samples));
  }
  return text;
}

std::string predictions_report(const std::vector<Prediction>& predictions) {
  const std::size_t shown = std::min(predictions.size(), most_predictions_shown);
  std::string text;
  for (const Prediction& prediction : std::span(predictions).first(shown)) text += prediction_report(prediction);
  if (shown < predictions.size())
    text += row("", fmt::format("and {} more in summary.json", predictions.size() - shown));
  return text;
}

}  // namespace infem
