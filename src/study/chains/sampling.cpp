#include "study/chains/sampling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "base/stopwatch.hpp"
#include "infem/errors.hpp"
#include "study/chains/assessment.hpp"
#include "study/chains/crew.hpp"
#include "study/chains/trace_names.hpp"
#include "study/store/state_io.hpp"
#include "study/store/store.hpp"

namespace infem {
namespace {

/// All chains after one number of steps.
struct Progress {
  std::int64_t steps = 0;
  std::vector<ChainState> states{};  ///< none before the start
  std::vector<double> record{};      ///< of the draws, on the first rank
  int side_by_side = 1;

  static constexpr std::size_t tally_size = sizeof(ChainTally) / sizeof(double);

  static Progress read(const SavedState& saved, const McmcOptions& options) {
    Progress progress{.steps = static_cast<std::int64_t>(saved.number("steps")),
                      .side_by_side = saved.integer("side_by_side")};
    progress.record = saved.array(DrawLog::record_name);
    for (int chain = 0; chain < options.chains; ++chain) {
      const std::string name = fmt::format("chain_{}/", chain);
      std::array<double, tally_size> tally{};
      const std::vector<double> numbers = saved.array(name + "tally");
      for (std::size_t i = 0; i < tally_size; ++i) tally[i] = numbers.at(i);
      progress.states.push_back({std::bit_cast<ChainTally>(tally), saved.vector(name + "offset"),
                                 saved.vector(name + "mean"), saved.vector(name + "squares")});
    }
    return progress;
  }

  void write(StateWriter& writer) const {
    writer.number("steps", static_cast<double>(steps));
    writer.number("side_by_side", side_by_side);
    writer.array(DrawLog::record_name, record);
    for (std::size_t chain = 0; chain < states.size(); ++chain) {
      const std::string name = fmt::format("chain_{}/", chain);
      writer.array(name + "tally", std::bit_cast<std::array<double, tally_size>>(states[chain].tally));
      writer.vector(name + "offset", states[chain].offset);
      writer.vector(name + "mean", states[chain].mean);
      writer.vector(name + "squares", states[chain].squares);
    }
  }
};

void use_files(const Communicator& ranks, const std::function<void()>& work) {
  try {
    on_first_rank(ranks, work);
  } catch (const ResourceError& error) {
    throw CheckpointFailure(error);
  }
}

/// Chains meet after each round, to report and perhaps to save. Short rounds answer Ctrl-C soon, and in long ones the
/// chains wait less for each other.
std::int64_t next_round(std::int64_t steps, double seconds, double seconds_so_far) {
  const double wanted = std::clamp(seconds_so_far / 20, 0.2, 2.0);
  return std::max<std::int64_t>(
      1, static_cast<std::int64_t>(static_cast<double>(steps) * std::min(4.0, wanted / seconds)));
}

/// Each step frees what the next one allocates again, and glibc would hand those pages to the kernel in between, at a
/// third of the time of a direct solve. It keeps twice the largest block that it has seen freed, up to this size.
void keep_freed_pages() {
  constexpr std::size_t bytes = 31U << 20U;
  void* volatile untouched = std::malloc(bytes);
  std::free(untouched);
}

/// Returns the solves of the model's copies.
SolveCounts run_to_end(Setup& setup, const ChainTask& task, const Approximation& approximation, std::size_t columns,
                       Progress& progress, std::optional<DrawLog>& log, Checkpoints& checkpoints) {
  const Communicator& ranks = setup.communicator();
  const McmcOptions& options = task.options;
  ChainCrew crew(setup, task, approximation, progress.steps, std::exchange(progress.states, {}));
  keep_freed_pages();
  progress.side_by_side = crew.side_by_side();
  const std::int64_t most_rows = std::max<std::int64_t>(1, DrawLog::block_size / (options.chains * columns));
  const Stopwatch whole_clock;
  for (std::int64_t round = 1; progress.steps < options.steps();) {
    const Stopwatch clock;
    round = std::min({round, most_rows * options.thin, options.steps() - progress.steps});
    const std::vector<double> rows = crew.advance(progress.steps += round);
    use_files(ranks, [&] { log->append(rows); });
    round = next_round(round, ranks.max(clock.seconds()), ranks.max(whole_clock.seconds()));
    if (progress.steps == options.steps() || checkpoints.is_due()) {
      progress.states = crew.states();
      use_files(ranks, [&] {
        if (&checkpoints != &Checkpoints::none()) log->make_durable();
        progress.record = log->record();
      });
      checkpoints.save([&](StateWriter& writer) { progress.write(writer); });
    }
    setup.log().progress("steps of the chains", progress.steps, options.steps());
  }
  return crew.uncounted_solves();
}

void share_traces(const Communicator& ranks, McmcSummary& summary) {
  if (ranks.size() == 1) return;
  const auto of_first = [&]<class Item>(std::vector<Item> own) {
    if (ranks.rank() > 0) own.clear();
    return ranks.gather_all(own);
  };
  for (TraceSummary& trace : summary.traces) {
    trace.statistics = of_first(std::vector{trace.statistics}).front();
    trace.thinned.resize(summary.options.chains);
    for (std::vector<double>& draws : trace.thinned) draws = of_first(draws);
  }
}

}  // namespace

Approximation approximation_from(const Prior& prior, const Vector* map, const Eigenpairs* pairs) {
  if (pairs == nullptr) return {.mode = map != nullptr ? *map : prior.mean(), .has_spread = map == nullptr};
  Approximation approximation{*map, pairs->values, pairs->vectors};
  constexpr double lowest = -0.99;  // a misfit of the user's need not be convex
  for (double& value : approximation.eigenvalues) value = std::max(value, lowest);
  return approximation;
}

std::string settings_of(const McmcOptions& options) {
  return fmt::format(
      "kernel {}, chains {}, burn_in {}, thin {}, step_size {}, target_acceptance {}, leapfrog_steps {}, "
      "delayed_acceptance {}, keep_parameter {}, key {}",
      name_of(options.kernel), options.chains, options.burn_in, options.thin, options.step_size.value_or(0),
      options.target_acceptance.value_or(0), options.leapfrog_steps.value_or(0), options.delayed_acceptance,
      options.keep_parameter, options.key);
}

SampledChains sample_posterior(Setup& setup, const ChainTask& task, const Approximation& approximation,
                               const ChainPaths& paths, Checkpoints& checkpoints) {
  const Communicator& ranks = setup.communicator();
  const McmcOptions& options = task.options;
  SampledChains result;
  McmcSummary& summary = result.summary;
  summary.options = options;
  summary.traces = name_traces(setup);
  summary.thinned_stride = (options.samples + McmcSummary::most_thinned - 1) / McmcSummary::most_thinned;
  const std::size_t columns =
      Sampler::misfit_column + summary.traces.size() + (options.keep_parameter ? setup.problem().parameter_dofs : 0);

  const SavedState* saved = checkpoints.saved();
  Progress progress = saved != nullptr ? Progress::read(*saved, options) : Progress();
  if (progress.steps > options.steps()) {
    throw InputError(fmt::format(
        "mcmc.samples is {}, but the stored chains have gone on to {}; ask for at least so many, or start again with "
        "--overwrite",
        options.samples, options.kept_after(progress.steps + options.thin - 1)));
  }
  use_files(ranks, [&] {
    const DrawLog::Mark mark = saved != nullptr ? DrawLog::mark_in(progress.record) : DrawLog::Mark();
    result.draws.emplace(paths.draws, options.chains, columns, mark).require_room(options.samples, 1);
  });
  if (progress.steps < options.steps()) {
    result.uncounted_solves = run_to_end(setup, task, approximation, columns, progress, result.draws, checkpoints);
  }

  use_files(ranks, [&] {
    const bool is_kept = !paths.chains.empty();
    ChainFile file(is_kept ? paths.chains : result.draws->path(), *result.draws, summary, is_kept);
    describe_traces(file, summary);
    if (is_kept) file.commit();
  });
  share_traces(ranks, summary);
  summary.side_by_side = progress.side_by_side;
  judge_chains(progress.states, summary);
  if (!setup.model().prior().is_quadratic() && summary.r_hat > McmcSummary::largest_trusted_r_hat) {
    summary.doubts.emplace_back(
        "under total variation the proposals are as narrow as the prior is around a flat field, so chains mix slowly "
        "where prior.smoothing is far below the field's gradients; raise it, and use mcmc.kernel = \"hmc\"");
  }
  for (const std::string& doubt : summary.doubts) setup.log().warning(doubt);
  result.moments =
      pool_moments(center_of(setup.model().prior(), approximation, options.kernel), progress.states, options.samples);
  return result;
}

}  // namespace infem
