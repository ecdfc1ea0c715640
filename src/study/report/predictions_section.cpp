#include "study/report/sections.hpp"

namespace infem::report {
namespace {

const char* method_of(const Forecast& forecast) {
  return forecast.monte_carlo ? "Monte Carlo" : forecast.second_order ? "second order" : "first order";
}

std::string estimate_text(const Estimate& estimate, int digits) {
  return estimate.error > 0 ? with_error(estimate.value, estimate.error) : number(estimate.value, digits);
}

/// Of a list in a table's cell.
constexpr std::size_t most_entries = 7;

void add_forecast(Table& table, const Prediction& prediction, const char* under, const Forecast& forecast) {
  const Distribution& best = forecast.best();
  Html quantiles, chances;
  for (std::size_t i = 0; i < std::min({best.quantiles.size(), prediction.levels.size(), most_entries}); ++i) {
    quantiles += html("<div>{} %: {}</div>", number(100 * prediction.levels[i]),
                      rounded(best.quantiles[i].value, best.std.value));
  }
  for (std::size_t i = 0; i < std::min({best.exceedances.size(), prediction.thresholds.size(), most_entries}); ++i) {
    chances +=
        html("<div>above {}: {}</div>", number(prediction.thresholds[i], 6), estimate_text(best.exceedances[i], 3));
  }
  table.add({shortened(prediction.name, 120), html("{}, by {}", under, method_of(forecast)),
             estimate_text(best.mean, 5), estimate_text(best.std, 3), quantiles, chances,
             prediction.truth ? number(*prediction.truth, 5) : "",
             forecast.failed > 0 ? html("<b class=bad>{}</b>", forecast.failed) : Html()});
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
  return chart.figure(prediction.name);
}

}  // namespace

Html predictions_section(const Summary& summary) {
  constexpr std::size_t most_drawn = 9;
  Table table({"quantity", "under the", "mean", "std", "quantiles", "chance to be", "truth", "failed solves"}, 2);
  Table values({"quantity", "value"});
  Html drawn;
  for (std::size_t count = 0; const Prediction& prediction : summary.predictions) {
    if (prediction.value) values.add({shortened(prediction.name, 120), number(*prediction.value, 8)});
    if (prediction.posterior) add_forecast(table, prediction, "posterior", *prediction.posterior);
    if (prediction.prior) add_forecast(table, prediction, "prior", *prediction.prior);
    if (++count <= most_drawn) drawn += draw_prediction(prediction);
  }
  return figures(drawn) + table.finish() + values.finish() +
         remark(drawn.empty() ? ""
                              : "Curves are those of the Taylor expansions. A ± is the standard error from sampling.");
}

}  // namespace infem::report
