#include "infem/chains.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/arrays.hpp"
#include "api/result_parts.hpp"
#include "infem/errors.hpp"
#include "study/chains/chain_file.hpp"
#include "study/chains/sampling.hpp"
#include "study/input/text_file.hpp"
#include "study/store/state_io.hpp"
#include "study/store/store.hpp"
#include "study/text/mcmc_report.hpp"

namespace infem::api {

struct Chains::Parts {
  Team team;
  McmcSummary found;
  std::optional<DrawLog> log;  ///< on the first rank
  ChainsSummary shown{};
};

namespace {

/// The options, and whether they need a MAP point.
ProblemFile read_mcmc_options(Problem::Parts& parts, const Mcmc& given) {
  parts.require_prior_and_readings("mcmc");
  ProblemFile file;
  file.model = parts.setup.file().model;
  parts.team.ranks().agree_on_errors([&] {
    const TomlValue table = parts.table_with("mcmc", given);
    read_mcmc_table(Setting(table, "mcmc"), file);
  });
  const McmcOptions& options = file.mcmc.value();
  const std::string settings =
      fmt::format("{} {} {}", options.samples, options.side_by_side.value_or(0), settings_of(options));
  require_same_on_all_ranks(Numbers(settings.begin(), settings.end()), "mcmc", parts.team.ranks());
  return file;
}

Trace shown_trace(const TraceSummary& trace) {
  const TraceStatistics& found = trace.statistics;
  Array thinned{{trace.thinned.size(), trace.thinned.front().size()}, {}};
  for (const Numbers& draws : trace.thinned) thinned.values.insert(thinned.values.end(), draws.begin(), draws.end());
  return {trace.name,
          trace.label,
          found.mean,
          found.variance,
          found.mean_error,
          found.variance_error,
          found.lower,
          found.median,
          found.upper,
          found.effective_samples,
          found.tail_effective_samples,
          found.r_hat,
          std::move(thinned)};
}

ChainsSummary shown_chains(const McmcSummary& found) {
  return {.kernel = name_of(found.options.kernel),
          .chains = found.options.chains,
          .samples = found.options.samples,
          .acceptance = found.acceptance,
          .effective_samples = found.effective_samples,
          .tail_effective_samples = found.tail_effective_samples,
          .r_hat = found.r_hat,
          .failed_solves = found.failed_solves,
          .doubts = found.doubts,
          .step_sizes = one_by_one(found.chains, [](const ChainSummary& chain) { return chain.step_size; }),
          .mean = {},
          .variance = {},
          .traces = one_by_one(found.traces, shown_trace),
          .thinned_stride = found.thinned_stride,
          .text = mcmc_report(found)};
}

Chains run_chains(Problem::Parts& parts, const ProblemFile& asked, const std::function<Approximation()>& approximate) {
  std::shared_ptr<Chains::Parts> result;
  const auto work = [&] {
    for (const std::string& note : asked.notes) parts.setup.log().note(note);
    const Approximation approximation = approximate();
    parts.last = {};
    const ChainTask task{parts.setup.file(), parts.readings, asked.mcmc.value()};
    SampledChains sampled = sample_posterior(parts.setup, task, approximation, {}, Checkpoints::none());
    result = make_held<Chains::Parts>(parts.team, std::move(sampled.summary), std::move(sampled.draws));
    result->shown = shown_chains(result->found);
    result->shown.mean = parts.numbered()->parameters().gather(sampled.moments.mean);
    result->shown.variance = parts.numbered()->parameters().gather(sampled.moments.variance);
    result->shown.fine_solves = sampled.uncounted_solves.fine_solves;
  };
  StageSummary stage;
  try {
    stage = parts.run_timed(stage::mcmc, work);
  } catch (const CheckpointFailure& failure) {
    failure.throw_cause();
  }
  result->shown.fine_solves += stage.counts.fine_solves;
  result->shown.seconds = stage.seconds;
  return Chains(result);
}

}  // namespace

Chains Posterior::mcmc(const Mcmc& options) const {
  Problem::Parts& problem = *parts_->problem;
  return problem.team.call([&] {
    return run_chains(problem, read_mcmc_options(problem, options), [&] {
      const LaplacePosterior& posterior = parts_->posterior();
      Approximation approximation = approximation_from(posterior.prior(), &posterior.mean(), &posterior.eigenpairs());
      if (parts_->numbered == problem.numbered()) return approximation;
      // The CPU has taken over from the card that holds these.
      const auto move = [&](Vector& vector) {
        vector = problem.numbered()->parameters().scatter(parts_->numbering().gather(vector));
      };
      move(approximation.mode);
      std::ranges::for_each(approximation.eigenvectors, move);
      return approximation;
    });
  });
}

Chains Problem::mcmc(const Mcmc& options) const {
  const ProblemFile asked = parts_->team.call([&] { return read_mcmc_options(*parts_, options); });
  const ProblemFile& own = parts_->setup.file();
  Numbers map;
  if (asked.map || own.map) map = find_map().parameter;
  if (own.laplace) return laplace(map).mcmc(options);
  return parts_->team.call([&] {
    const bool needs_pairs = asked.mcmc->needs_laplace();
    if (needs_pairs) parts_->setup.plan_stages({}, LaplaceRequest{.eigen = eigen_options_of_chains(), .variance = {}});
    return run_chains(*parts_, asked, [&] {
      const infem::Prior& prior = parts_->setup.model().prior();
      if (map.empty()) return approximation_from(prior, nullptr, nullptr);
      const auto point = parts_->point_at(map);
      if (!needs_pairs) return approximation_from(prior, &point->parameter(), nullptr);
      EigenOptions eigen = eigen_options_of_chains();
      eigen.largest_expected = parts_->last.largest_curvature;
      const Eigenpairs pairs = find_eigenpairs(parts_->inverse_problem(), *point, eigen, parts_->setup.log());
      return approximation_from(prior, &point->parameter(), &pairs);
    });
  });
}

const ChainsSummary& Chains::summary() const { return parts_->shown; }

Array Chains::draws(const std::string& name) const {
  const ChainsSummary& shown = summary();
  return parts_->team.call([&] {
    require_same_on_all_ranks(Numbers(name.begin(), name.end()), "the name", parts_->team.ranks());
    const std::size_t trace = std::ranges::find(shown.traces, name, &Trace::name) - shown.traces.begin();
    const bool is_whole = name == ChainFile::whole_parameter;
    if (is_whole && !parts_->found.options.keep_parameter) {
      throw InputError("the chains have not kept the whole parameter; run them with keep_parameter");
    }
    if (!is_whole && trace == shown.traces.size()) {
      throw InputError(fmt::format("the chains have no trace {}; theirs are named like {}", excerpt(name),
                                   shown.traces.back().name));
    }
    const std::size_t chains = shown.chains, samples = shown.samples, count = is_whole ? shown.mean.size() : 1;
    Array result{{chains, samples}, {}};
    if (is_whole) result.shape.push_back(count);
    parts_->team.ranks().agree_on_errors([&] { result.values.resize(chains * samples * count); });
    on_first_rank(parts_->team.ranks(), [&] {
      const std::size_t width = parts_->log->columns();
      parts_->log->read([&](std::size_t first, std::span<const double> rows) {
        for (std::size_t row = 0; row < rows.size() / width; ++row) {
          std::copy_n(&rows[row * width + Sampler::misfit_column + trace], count,
                      &result.values[(row % chains * samples + first + row / chains) * count]);
        }
      });
    });
    constexpr std::size_t piece = 1U << 24U;  // MPI counts in an int
    for (std::span<double> rest = result.values; !rest.empty(); rest = rest.subspan(std::min(piece, rest.size()))) {
      parts_->team.ranks().sum_in_place(rest.first(std::min(piece, rest.size())));
    }
    return result;
  });
}

void Chains::save(const std::filesystem::path& file) const {
  parts_->team.run([&] {
    on_first_rank(parts_->team.ranks(), [&] { ChainFile(file, *parts_->log, parts_->found, true).commit(); });
  });
}

}  // namespace infem::api
