#include "study/report/sections.hpp"
#include "study/text/words.hpp"

namespace infem::report {
namespace {

constexpr std::size_t most_traces_drawn = 6, most_chains_drawn = 6;

Html marked_unless(bool is_fine, const std::string& text) {
  return is_fine ? Html(text) : html("<b class=bad>{} !</b>", text);
}

Html draw_trace(const TraceSummary& trace, const McmcSummary& mcmc) {
  const auto chains = std::span(trace.thinned).first(std::min(trace.thinned.size(), most_chains_drawn));
  Range range;
  for (const std::vector<double>& draws : chains) range.add(Range::of(draws));
  if (range.empty()) return {};
  const auto stride = static_cast<double>(mcmc.thinned_stride);
  Chart chart({{0, stride * static_cast<double>(chains.front().size())}, "sample", Axis::Kind::whole_numbers},
              {range.padded(), "value"});
  for (int i = 0; const std::vector<double>& draws : chains) {
    chart.line(evenly_spaced(draws, 0, stride), fmt::format("thin faint c{}", i++));
  }
  return chart.figure(trace.label, "R-hat " + fmt::format("{:.3f}", trace.statistics.r_hat));
}

/// The misfit, and those that have mixed least.
Html draw_traces(const McmcSummary& mcmc) {
  std::vector<const TraceSummary*> traces;
  for (const TraceSummary& trace : mcmc.traces) traces.push_back(&trace);
  if (traces.size() > most_traces_drawn) {
    std::stable_sort(traces.begin() + 1, traces.end(), [](const TraceSummary* a, const TraceSummary* b) {
      return std::fmax(a->statistics.r_hat, 0) > std::fmax(b->statistics.r_hat, 0);
    });
    traces.resize(most_traces_drawn);
  }
  Html drawn;
  for (const TraceSummary* trace : traces) drawn += draw_trace(*trace, mcmc);
  return drawn;
}

}  // namespace

Html chains_section(const Summary& summary) {
  if (!summary.mcmc) return {};
  const McmcSummary& mcmc = *summary.mcmc;
  const McmcOptions& options = mcmc.options;
  const double fewest = McmcSummary::fewest_trusted_samples * options.chains;
  Table traces({"quantity", "mean", "std", "95 % credible", "effective samples", "in the tails", "R-hat"});
  for (const TraceSummary& trace : mcmc.traces) {
    const TraceStatistics& of = trace.statistics;
    const double spread = std::sqrt(of.variance);
    traces.add({shortened(trace.label, 120), with_error(of.mean, of.mean_error), number(spread, 3),
                rounded(of.lower, spread) + " to " + rounded(of.upper, spread),
                marked_unless(of.effective_samples >= fewest, number(std::round(of.effective_samples))),
                marked_unless(of.tail_effective_samples >= fewest, number(std::round(of.tail_effective_samples))),
                marked_unless(of.r_hat <= McmcSummary::largest_trusted_r_hat, fmt::format("{:.3f}", of.r_hat))});
  }
  Table chains({"chain", "accepted", "passed the coarse level", "step size", "failed solves"});
  for (std::size_t i = 0; const ChainSummary& chain : mcmc.chains) {
    const Html key = i < most_chains_drawn ? html("<i class=\"line c{}\"></i>", i) : Html();
    chains.add({html("<span class=legend><span>{}{}</span></span>", key, ++i), number(100 * chain.acceptance, 3) + " %",
                options.delayed_acceptance ? number(100 * chain.coarse_acceptance, 3) + " %" : "",
                number(chain.step_size, 3), std::to_string(chain.failed_solves)});
  }
  return html("<p>{} of {} by {}, each after a burn-in of {}.</p>\n", count_of(options.chains, "chain"),
              count_of(options.samples, "sample"), name_of(options.kernel), count_of(options.burn_in, "step")) +
         figures(draw_traces(mcmc)) + traces.finish() + remark("A ± is the Monte Carlo standard error of the mean.") +
         chains.finish();
}

}  // namespace infem::report
