#include "study/report/sections.hpp"
#include "study/text/answers_reports.hpp"

namespace infem::report {
namespace {

const char* method_of(const Forecast& forecast) {
  return forecast.monte_carlo ? "Monte Carlo" : forecast.second_order ? "second order" : "first order";
}

/// Of the thresholds, and of the quantiles.
constexpr std::size_t most_entries = 7;

/// All quantities have the same `levels`.
Table forecast_table(std::span<const double> levels) {
  std::vector<std::string> headings = {"quantity", "under the", "mean", "std"};
  for (const double level : levels) headings.push_back(number(100 * level) + " %");
  headings.insert(headings.end(), {"truth", "chance to be above", "sampling error of the mean", "failed solves"});
  return Table(std::move(headings), 2);
}

std::vector<Html> forecast_row(const Prediction& prediction, std::size_t levels, const char* under,
                               const Forecast& forecast) {
  const Distribution& best = forecast.best();
  const double spread = best.std.value;
  std::vector<Html> cells = {shortened(prediction_title(prediction), 160), html("{}, {}", under, method_of(forecast)),
                             rounded(best.mean.value, spread), number(spread, 3)};
  for (std::size_t i = 0; i < levels; ++i) {
    cells.emplace_back(i < best.quantiles.size() ? rounded(best.quantiles[i].value, spread) : "");
  }
  Html chances;
  for (std::size_t i = 0; i < std::min({best.exceedances.size(), prediction.thresholds.size(), most_entries}); ++i) {
    const auto [chance, error] = best.exceedances[i];
    chances += html("<div>{}: {}{} %</div>", number(prediction.thresholds[i], 6), number(100 * chance, 3),
                    error > 0 ? " ± " + number(100 * error, 1) : "");
  }
  cells.insert(cells.end(), {prediction.truth ? rounded(*prediction.truth, spread) : "", chances,
                             best.mean.error > 0 ? number(best.mean.error, 1) : "",
                             forecast.failed > 0 ? html("<b class=bad>{}</b>", forecast.failed) : Html()});
  return cells;
}

std::vector<Pair> density_within(const Forecast& forecast, const Range& range) {
  std::vector<Pair> points;
  for (std::size_t i = 0; i < forecast.density.size(); ++i) {
    if (range.holds(forecast.density_at[i])) points.push_back({forecast.density_at[i], forecast.density[i]});
  }
  return points;
}

Html draw_prediction(const Prediction& prediction) {
  if (!prediction.prior && !prediction.posterior) return {};
  const Forecast& main = prediction.posterior ? *prediction.posterior : *prediction.prior;
  Range range = Range::of(main.density_at);
  range.add(Range::of(main.samples));
  if (range.is_flat()) return {};
  const Histogram draws(main.samples, range);
  if (prediction.prior && !prediction.prior->density_at.empty()) {
    // All of a wide prior would leave the posterior a spike.
    const Range prior = Range::of(prediction.prior->density_at), most = range.padded(1);
    range.add(Range{std::clamp(prior.lower, most.lower, most.upper), std::clamp(prior.upper, most.lower, most.upper)});
  }
  if (prediction.truth) range.add(*prediction.truth);
  Range height = Range::of(main.density);
  height.add(Range{0, draws.highest()});
  if (prediction.prior) height.add(Range::of(prediction.prior->density));
  Chart chart({range.padded(0.02), prediction.name}, {{0, height.padded().upper}, "density"});
  chart.bars(draws, prediction.posterior ? "c0" : "grey", "draws");
  if (prediction.prior) chart.line(density_within(*prediction.prior, range), "grey", "prior");
  if (prediction.posterior) chart.line(density_within(*prediction.posterior, range), "c0", "posterior");
  for (std::size_t i = 0; i < std::min(prediction.thresholds.size(), most_entries); ++i) {
    chart.upright(prediction.thresholds[i], "c1 thin", i == 0 ? "threshold" : "");
  }
  if (prediction.truth) chart.upright(*prediction.truth, "ink dashed", "truth");
  return chart.figure(prediction_title(prediction));
}

}  // namespace

Html predictions_section(const Summary& summary) {
  constexpr std::size_t most_drawn = 9;
  if (summary.predictions.empty()) return {};
  const std::vector<double>& all_levels = summary.predictions.front().levels;
  const std::size_t levels = std::min(all_levels.size(), most_entries);
  Table table = forecast_table(std::span(all_levels).first(levels));
  Table values({"quantity", "value"});
  Html drawn;
  for (std::size_t count = 0; const Prediction& prediction : summary.predictions) {
    if (prediction.value) values.add({shortened(prediction_title(prediction), 160), number(*prediction.value, 8)});
    if (prediction.posterior) table.add(forecast_row(prediction, levels, "posterior", *prediction.posterior));
    if (prediction.prior) table.add(forecast_row(prediction, levels, "prior", *prediction.prior));
    if (++count <= most_drawn) drawn += draw_prediction(prediction);
  }
  return figures(drawn) + table.finish() + values.finish() +
         remark(drawn.empty() ? "" : "The posterior here is the Gaussian. Curves are those of the Taylor expansions.");
}

}  // namespace infem::report
