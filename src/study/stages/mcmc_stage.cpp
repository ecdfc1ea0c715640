#include <utility>

#include "study/chains/sampling.hpp"
#include "study/stages/stages.hpp"
#include "study/store/store.hpp"

namespace infem {
namespace {

/// Frees what the stages before have held, since none follows.
Approximation take_approximation(Run& run, const McmcOptions& options) {
  Findings& found = run.found();
  const Eigenpairs* pairs = nullptr;
  if (const auto& laplace = run.file().laplace) {
    pairs = &posterior_of(run, *laplace).eigenpairs();
  } else if (options.needs_laplace()) {
    pairs = &eigenpairs_of(run, eigen_options_of_chains());
  }
  Approximation approximation =
      approximation_from(run.model().prior(), found.map ? &found.map.in(run.model()) : nullptr, pairs);
  found.on_device.posterior.reset();
  found.on_device.pairs.reset();
  found.on_device.point.reset();
  return approximation;
}

}  // namespace

void run_mcmc_stage(Run& run, const McmcOptions& options) {
  if (!run.files().has_written()) run.save();  // the first write removes earlier results
  if (options.needs_laplace() && !run.file().laplace) run_eigenpairs_stage(run, eigen_options_of_chains());
  const ChainTask task{run.file(), run.found().readings, options};
  const ChainPaths paths{DrawLog::beside(stage_path(run.files().path(), stage::mcmc)),
                         run.files().path() / result_name::chains};
  SampledChains sampled;
  run.compute_with_checkpoints(stage::mcmc, settings_of(options), [&](Checkpoints& checkpoints) {
    sampled = sample_posterior(run.setup(), task, take_approximation(run, options), paths, checkpoints);
  });
  if (sampled.draws && !run.store().has_progress()) {  // no checkpoint refers to them
    std::error_code ignored;
    for (const auto& path : {paths.draws, paths.draws.parent_path()}) std::filesystem::remove(path, ignored);
  }
  run.summary().mcmc = std::move(sampled.summary);
  run.files().list_as_written(result_name::chains);
  run.end_stage(stage::mcmc);
  SolveCounts& counts = run.summary().stages.back().counts;
  counts.fine_solves += sampled.uncounted_solves.fine_solves;
  counts.krylov_iterations += sampled.uncounted_solves.krylov_iterations;
  run.save([&](FieldOutput& fields) {
    auto& [mean, variance] = sampled.moments;
    variance.device().square_root_entries(variance.owned());
    fields.add_parameters("_mcmc_mean", mean);
    fields.add_parameters("_mcmc_std", variance);
  });
}

}  // namespace infem
