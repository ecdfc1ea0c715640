#include "study/text/mcmc_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "study/text/words.hpp"

namespace infem {
namespace {

std::string chain_steps_text(const McmcSummary& mcmc) {
  const auto [shortest, longest] = std::ranges::minmax(mcmc.chains, {}, &ChainSummary::step_size);
  const std::string from = fmt::format("{:.2g}", shortest.step_size), to = fmt::format("{:.2g}", longest.step_size);
  std::string text =
      fmt::format("size {}, {:.1f} % accepted", from == to ? from : from + " to " + to, 100 * mcmc.acceptance);
  if (mcmc.options.delayed_acceptance) {
    double screened_in = 0;
    for (const ChainSummary& chain : mcmc.chains) screened_in += chain.coarse_acceptance;
    text += fmt::format(", {:.1f} % by the coarse level", 100 * screened_in / mcmc.options.chains);
  }
  return mcmc.failed_solves > 0 ? text + "; " + count_of(mcmc.failed_solves, "failed solve") : text;
}

std::string trace_text(const TraceSummary& trace) {
  const TraceStatistics& found = trace.statistics;
  if (std::isnan(found.mean)) return trace.label + ": not finite at some draws";
  return fmt::format("{}: {:.6g} +- {:.2g}, std {:.3g}, 95 % from {:.4g} to {:.4g}", trace.label, found.mean,
                     found.mean_error, std::sqrt(found.variance), found.lower, found.upper);
}

}  // namespace

std::string mcmc_report(const McmcSummary& mcmc) {
  constexpr std::size_t most_shown = 10;
  const McmcOptions& options = mcmc.options;
  std::string text = row("chains", fmt::format("{} of {}, {} each after {} of burn-in; {} at a time", options.chains,
                                               name_of(options.kernel), count_of(options.samples, "sample"),
                                               count_of(options.burn_in, "step"), mcmc.side_by_side));
  text += row("steps", chain_steps_text(mcmc));
  text += row("mixing",
              fmt::format("misfit and probes: at worst {:.0f} effective samples, {:.0f} in the tails, R-hat {:.3f}{}",
                          mcmc.effective_samples, mcmc.tail_effective_samples, mcmc.r_hat,
                          mcmc.doubts.empty() ? "" : "; see the warnings"));
  std::size_t hidden = 0;
  for (const auto kind : {TraceSummary::Kind::misfit, TraceSummary::Kind::probe, TraceSummary::Kind::prediction}) {
    std::size_t seen = 0;
    for (const TraceSummary& trace : mcmc.traces) {
      if (trace.kind != kind) continue;
      if (++seen <= most_shown) text += row("sampled", trace_text(trace));
    }
    hidden += seen - std::min(seen, most_shown);
  }
  return hidden > 0 ? text + row("", fmt::format("and {} more in summary.json", hidden)) : text;
}

}  // namespace infem
