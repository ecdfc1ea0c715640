#include "study/report/sections.hpp"
#include "study/text/words.hpp"

namespace infem::report {
namespace {

Html draw_spectrum(const std::vector<double>& eigenvalues) {
  if (eigenvalues.empty()) return {};
  std::vector<double> magnitudes = {1};
  std::vector<Pair> informed, weak, negative;
  for (const double value : eigenvalues) {
    (value > 1   ? informed
     : value < 0 ? negative
                 : weak)
        .push_back({static_cast<double>(magnitudes.size()), std::abs(value)});
    magnitudes.push_back(std::abs(value));
  }
  Chart chart({{0, 1.03 * static_cast<double>(magnitudes.size())}, "number", Axis::Kind::whole_numbers},
              Axis::logarithmic(magnitudes, "eigenvalue"));
  chart.level(1, "grey dashed");
  const std::string size = eigenvalues.size() > 30 ? "small " : "";
  chart.dots(informed, size + "c0", "the data outweigh the prior");
  chart.dots(weak, size + "grey", "the prior decides");
  chart.dots(negative, size + "c1", "negative");
  return chart.figure("Spectrum", "misfit over prior");
}

Html draw_weights(const GaussianCheck& check) {
  const Range range = Range::of(check.log_weights);
  if (range.is_flat() || range.length() < 1e-6) return {};
  const Histogram weights(check.log_weights, range);
  Chart chart({range.padded(), "logarithm of the weight"}, {{0, 1.05 * weights.highest()}, "density"});
  chart.bars(weights, "c0");
  return chart.figure("Importance weights", "ideally all equal");
}

Html information_facts(const PosteriorSummary& posterior) {
  const Information& information = posterior.information;
  Html rows = fact("effective parameters", number(information.effective_parameters, 3));
  rows += fact("information gain", fmt::format("{} nats; {} were to be expected", number(information.gain, 3),
                                               number(information.expected_gain, 3)));
  for (const VarianceTrace& trace :
       std::span(posterior.traces).first(std::min(posterior.traces.size(), Table::most_rows))) {
    rows += fact("variance of " + trace.parameter,
                 fmt::format("the data remove {} % of the prior's", number(100 * trace.removed / trace.prior, 3)));
  }
  if (const auto& check = posterior.check) {
    std::string text = fmt::format("{}: {} effective samples of {}", name_of(check->verdict),
                                   number(check->effective_samples, 3), check->samples);
    if (!std::isnan(check->pareto_k)) text += ", Pareto k " + number(check->pareto_k, 2);
    if (check->failed > 0) text += ", " + count_of(check->failed, "failed solve");
    rows += fact("the Gaussian", text);
  }
  return rows;
}

}  // namespace

Html posterior_section(const Summary& summary) {
  if (!summary.laplace) return {};
  const LaplaceSummary& laplace = *summary.laplace;
  const auto informed = std::ranges::count_if(laplace.eigenvalues, [](double value) { return value > 1; });
  const Html spectrum = draw_spectrum(laplace.eigenvalues);
  Html rows = fact("informed directions", fmt::format("{}, of {} computed with the {} Hessian", informed,
                                                      laplace.eigenvalues.size(), name_of(laplace.hessian)));
  rows += fact("largest eigenvalue left out", "about " + number(laplace.largest_omitted, 2));
  if (const auto& field = laplace.std_field) {
    rows += fact("standard deviation fields",
                 field->samples == 0 ? "exact"
                                     : fmt::format("from {} samples, with a relative error up to {} %", field->samples,
                                                   number(100 * field->relative_error, 2)));
  }
  if (summary.posterior) rows += information_facts(*summary.posterior);
  const Html weights = summary.posterior && summary.posterior->check ? draw_weights(*summary.posterior->check) : Html();
  return weights.empty() ? figures(spectrum + facts(rows)) : figures(spectrum + weights) + facts(rows);
}

}  // namespace infem::report
