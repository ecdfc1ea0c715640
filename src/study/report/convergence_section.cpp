#include "study/report/sections.hpp"
#include "study/text/words.hpp"

namespace infem::report {
namespace {

std::vector<double> history_of(const MapSummary& map, double NewtonStep::* entry) {
  std::vector<double> values;
  for (const NewtonStep& step : map.history) values.push_back(step.*entry);
  return values;
}

Axis steps_axis(const MapSummary& map) {
  return {Range{0, std::max(1.0, static_cast<double>(map.history.size()) - 1)}.padded(), "step",
          Axis::Kind::whole_numbers};
}

Html draw_gradient(const MapSummary& map, double tolerance) {
  const std::vector<double> norms = history_of(map, &NewtonStep::gradient_norm);
  std::vector<double> all = norms;
  all.push_back(tolerance);
  Chart chart(steps_axis(map), Axis::logarithmic(all, "norm"));
  chart.level(tolerance, "grey dashed", "tolerance");
  chart.line(evenly_spaced(norms), "c0");
  if (norms.size() <= 60) chart.dots(evenly_spaced(norms), "c0");
  return chart.figure("Gradient");
}

Html draw_cost(const MapSummary& map) {
  const std::vector<double> cost = history_of(map, &NewtonStep::cost), misfit = history_of(map, &NewtonStep::misfit),
                            prior = history_of(map, &NewtonStep::regularization);
  std::vector<double> all = cost;
  for (const std::vector<double>* part : {&misfit, &prior}) all.insert(all.end(), part->begin(), part->end());
  // A misfit of the user's own may be negative.
  const Range range = Range::of(all);
  Chart chart(steps_axis(map), range.lower < 0 ? Axis{range.padded(), "cost"} : Axis::logarithmic(all, "cost"));
  chart.line(evenly_spaced(misfit), "c0", "misfit");
  chart.line(evenly_spaced(prior), "c1", "regularization");
  chart.line(evenly_spaced(cost), "ink", "their sum");
  return chart.figure("Cost");
}

}  // namespace

Html convergence_section(const Summary& summary, const ProblemFile& file) {
  if (!summary.map) return {};
  const MapSummary& map = *summary.map;
  Html rows = fact("cost", fmt::format("{}: misfit {}, regularization {}", number(map.cost, 8), number(map.misfit, 6),
                                       number(map.regularization, 6)));
  rows += fact("gradient", fmt::format("{}, from {} at the prior's mean", number(map.gradient_norm, 3),
                                       number(map.reference_gradient_norm, 3)));
  rows += fact("work",
               fmt::format("{}{}{}, with {}", count_of(map.newton_iterations, "step"), map.method.empty() ? "" : " of ",
                           map.method, count_of(map.cg_iterations, "Hessian action")));
  if (!map.coarse_runs.empty()) rows += fact("start", "from " + count_of(std::ssize(map.coarse_runs), "coarse level"));
  if (map.active_bounds > 0) rows += fact("on a bound", count_of(map.active_bounds, "unknown"));
  if (map.history.size() < 2) return facts(rows);
  const double tolerance = file.map ? file.map->rel_tolerance * map.reference_gradient_norm : 0;
  return figures(draw_gradient(map, tolerance) + draw_cost(map) + facts(rows));
}

}  // namespace infem::report
