#include "study/chains/assessment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace infem {
namespace {

/// The first of those whose `badness` is greatest.
template <class Badness>
const TraceSummary& worst_trace(const McmcSummary& summary, bool with_predictions, const Badness& badness) {
  const TraceSummary* worst = &summary.traces.front();
  for (const TraceSummary& trace : summary.traces) {
    if (trace.kind == TraceSummary::Kind::prediction && !with_predictions) continue;
    if (badness(trace.statistics) > badness(worst->statistics)) worst = &trace;
  }
  return *worst;
}

double r_hat_of(const TraceStatistics& trace) { return trace.r_hat; }
double lack_of_samples(const TraceStatistics& trace) { return -trace.effective_samples; }
double lack_in_tails(const TraceStatistics& trace) { return -trace.tail_effective_samples; }

/// Gradients are of no help against bounds.
std::string better_kernel(const McmcOptions& options, bool meets_bounds) {
  if (options.kernel == McmcKernel::hmc || meets_bounds) return "";
  return options.kernel == McmcKernel::pcn ? ", or try mcmc.kernel = \"gpcn\"" : ", or try mcmc.kernel = \"hmc\"";
}

void doubt_mixing(McmcSummary& summary, bool meets_bounds) {
  const McmcOptions& options = summary.options;
  const TraceSummary& unsettled = worst_trace(summary, true, r_hat_of);
  if (const double r_hat = unsettled.statistics.r_hat; r_hat > McmcSummary::largest_trusted_r_hat) {
    summary.doubts.push_back(fmt::format(
        "the chains have not settled on one distribution: {}, so do not trust their means and variances; raise "
        "mcmc.burn_in and mcmc.samples{}",
        std::isinf(r_hat) ? unsettled.label + " does not move"
                          : fmt::format("R-hat of {} is {:.3f}, above {}", unsettled.label, r_hat,
                                        McmcSummary::largest_trusted_r_hat),
        better_kernel(options, meets_bounds)));
  }
  const auto fewest = [](const TraceStatistics& trace) {
    return std::max(lack_of_samples(trace), lack_in_tails(trace));
  };
  const TraceSummary& slowest = worst_trace(summary, true, fewest);
  const double samples = -fewest(slowest.statistics), wanted = McmcSummary::fewest_trusted_samples * options.chains;
  if (samples < wanted) {
    summary.doubts.push_back(fmt::format(
        "the chains hold only {:.0f} effective samples of {}{}, and their errors are unreliable below {:.0f}; raise "
        "mcmc.samples to at least {:.0f}{}",
        samples, samples < slowest.statistics.effective_samples ? "the tails of " : "", slowest.label, wanted,
        std::ceil(static_cast<double>(options.samples) * wanted / samples), better_kernel(options, meets_bounds)));
  }
}

void doubt_steps(McmcSummary& summary, double outside_bounds) {
  constexpr double lowest_trusted_acceptance = 0.02;
  const McmcOptions& options = summary.options;
  const auto proposals = static_cast<double>(options.steps()) * options.chains;
  const double lowest = std::ranges::min(summary.chains, {}, &ChainSummary::acceptance).acceptance;
  if (lowest < lowest_trusted_acceptance) {
    summary.doubts.push_back(fmt::format("a chain accepted only {:.2g} % of its proposals; {}", 100 * lowest,
                                         options.step_size ? "lower mcmc.step_size, or leave it out to have it tuned"
                                                           : "raise mcmc.burn_in, in which the step size is tuned"));
  }
  if (!summary.doubts.empty() && outside_bounds > proposals / 2) {
    summary.doubts.push_back(fmt::format(
        "{:.0f} % of the proposals lay beyond a bound, which keeps the steps short; infer a parameter that needs "
        "none, such as the logarithm of a positive one",
        100 * outside_bounds / proposals));
  }
  if (summary.failed_solves > 0) {
    summary.doubts.push_back(fmt::format(
        "{} of {:.0f} proposals were rejected because their solve failed, so the chains leave out the parameters at "
        "which that happens. That is right if the model has no solution there; else try solver.kind = \"direct\", or "
        "a narrower prior",
        summary.failed_solves, proposals));
  }
}

}  // namespace

void describe_traces(const ChainFile& file, McmcSummary& summary) {
  const std::int64_t stride = summary.thinned_stride;
  constexpr std::int64_t at_a_time = 4096;
  for (std::size_t i = 0; i < summary.traces.size(); ++i) {
    const TraceSource source = file.trace(i);
    summary.traces[i].statistics = trace_statistics(source);
    summary.traces[i].thinned.assign(source.chains, {});
    std::vector<double> values;
    for (int chain = 0; chain < source.chains; ++chain) {
      for (std::int64_t draw = 0, first = 0; draw < source.draws; draw += stride) {
        if (draw == 0 || draw >= first + at_a_time) {
          first = draw;
          values.resize(std::min(at_a_time, source.draws - first));
          source.read(chain, first, values);
        }
        summary.traces[i].thinned[chain].push_back(values[draw - first]);
      }
    }
  }
}

void judge_chains(std::span<const ChainState> states, McmcSummary& summary) {
  const McmcOptions& options = summary.options;
  const auto steps = static_cast<double>(options.samples * options.thin);
  double outside_bounds = 0;
  for (const ChainState& state : states) {
    const ChainTally& tally = state.tally;
    summary.chains.push_back({.acceptance = tally.accepted / steps,
                              .step_size = options.step_size.value_or(std::sin(tally.angle())),
                              .coarse_acceptance = options.delayed_acceptance ? tally.screened_in / steps : 1,
                              .failed_solves = std::llround(tally.failed_solves)});
    summary.acceptance += tally.accepted;
    summary.failed_solves += summary.chains.back().failed_solves;
    summary.forward_solves += std::llround(tally.forward_solves);
    summary.forward_seconds += tally.forward_seconds;
    outside_bounds += tally.outside_bounds;
  }
  summary.acceptance /= steps * options.chains;
  summary.r_hat = worst_trace(summary, false, r_hat_of).statistics.r_hat;
  summary.effective_samples = worst_trace(summary, false, lack_of_samples).statistics.effective_samples;
  summary.tail_effective_samples = worst_trace(summary, false, lack_in_tails).statistics.tail_effective_samples;
  doubt_mixing(summary, outside_bounds > static_cast<double>(options.steps()) * options.chains / 4);
  doubt_steps(summary, outside_bounds);
  const auto is_broken = [](const TraceSummary& trace) { return std::isnan(trace.statistics.mean); };
  if (const auto broken = std::ranges::find_if(summary.traces, is_broken); broken != summary.traces.end()) {
    summary.doubts.push_back(fmt::format(
        "{} is not finite at some draws, so it has no statistics; look for a division by zero, or the root or "
        "logarithm of a negative number",
        broken->label));
  }
}

}  // namespace infem
