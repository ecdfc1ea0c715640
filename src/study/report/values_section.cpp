#include "study/report/sections.hpp"
#include "study/text/reports.hpp"

namespace infem::report {

Html values_section(const Summary& summary) {
  const bool has_std =
      std::ranges::any_of(summary.probes, [](const ProbeSummary& probe) { return probe.variances.has_value(); });
  Table values({"parameter", has_std ? "MAP point ± std" : "MAP point", "95 % credible", "truth", "prior std",
                "posterior over prior std"});
  for (const bool at_points : {false, true}) {
    for (const ProbeSummary& probe : summary.probes) {
      if (probe.at.has_value() != at_points || !probe.map) continue;
      const std::string name = shortened(probe_name(probe, summary.problem), 120);
      if (!probe.variances) {
        values.add({name, number(*probe.map, 5), "", probe.truth ? number(*probe.truth, 5) : ""});
        continue;
      }
      const double spread = std::sqrt(probe.variances->posterior), prior = std::sqrt(probe.variances->prior);
      const double reach = stds_of_95_percent * spread;
      values.add({name, with_error(*probe.map, spread),
                  rounded(*probe.map - reach, spread) + " to " + rounded(*probe.map + reach, spread),
                  probe.truth ? rounded(*probe.truth, spread) : "", number(prior, 3),
                  html("{:.2f} {}", spread / prior, meter(spread / prior))});
    }
  }
  Table errors({"parameter", "error of the MAP point", "of the prior's mean"});
  for (const ParameterSummary& parameter : summary.problem.parameters) {
    if (!parameter.relative_error || !std::isfinite(*parameter.relative_error)) continue;
    errors.add({parameter.description.name, number(*parameter.relative_error, 3),
                number(parameter.prior_mean_relative_error.value_or(NAN), 3)});
  }
  const Html distances = errors.finish();
  return values.finish() + distances +
         remark(distances.empty() ? "" : "An error is the L2 distance from the truth, relative to the truth's norm.");
}

}  // namespace infem::report
