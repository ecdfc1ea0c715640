#include "study/output/mcmc_json.hpp"

#include <array>
#include <nlohmann/json.hpp>

namespace infem {
namespace {

nlohmann::ordered_json trace_json(const TraceSummary& trace) {
  const TraceStatistics& found = trace.statistics;
  return {{"name", trace.name},
          {"label", trace.label},
          {"kind", std::array{"misfit", "probe", "prediction"}.at(static_cast<std::size_t>(trace.kind))},
          {"mean", found.mean},
          {"mean_error", found.mean_error},
          {"variance", found.variance},
          {"variance_error", found.variance_error},
          {"lower", found.lower},
          {"median", found.median},
          {"upper", found.upper},
          {"effective_samples", found.effective_samples},
          {"tail_effective_samples", found.tail_effective_samples},
          {"r_hat", found.r_hat}};
}

}  // namespace

nlohmann::ordered_json mcmc_json(const McmcSummary& mcmc) {
  const McmcOptions& options = mcmc.options;
  nlohmann::ordered_json json = {{"kernel", name_of(options.kernel)},
                                 {"chains", options.chains},
                                 {"samples", options.samples},
                                 {"burn_in", options.burn_in},
                                 {"thin", options.thin},
                                 {"delayed_acceptance", options.delayed_acceptance},
                                 {"acceptance", mcmc.acceptance},
                                 {"effective_samples", mcmc.effective_samples},
                                 {"tail_effective_samples", mcmc.tail_effective_samples},
                                 {"r_hat", mcmc.r_hat},
                                 {"doubts", mcmc.doubts},
                                 {"failed_solves", mcmc.failed_solves},
                                 {"forward_solves", mcmc.forward_solves},
                                 {"forward_seconds", mcmc.forward_seconds},
                                 {"side_by_side", mcmc.side_by_side}};
  for (const ChainSummary& chain : mcmc.chains) {
    auto& row = json["by_chain"].emplace_back();
    row = {{"acceptance", chain.acceptance}, {"step_size", chain.step_size}, {"failed_solves", chain.failed_solves}};
    if (options.delayed_acceptance) row["coarse_acceptance"] = chain.coarse_acceptance;
  }
  for (const TraceSummary& trace : mcmc.traces) json["traces"].push_back(trace_json(trace));
  return json;
}

nlohmann::ordered_json mcmc_probe_json(const McmcSummary& mcmc, std::size_t probe) {
  const TraceStatistics& found = mcmc.traces.at(1 + probe).statistics;
  return {{"mcmc_mean", found.mean},
          {"mcmc_variance", found.variance},
          {"mcmc_mean_error", found.mean_error},
          {"mcmc_variance_error", found.variance_error}};
}

}  // namespace infem
