#include <algorithm>

#include "model/coarse_description.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

void read_chain_lengths(const SettingsTable& table, McmcOptions& options) {
  constexpr std::int64_t most_steps = 1'000'000'000, fewest_samples = 4;  // each half of a chain needs a variance
  constexpr int most_chains = 1024, most_thinning = 1'000'000;
  if (const auto count = table.find("samples")) options.samples = count->large_integer(fewest_samples, most_steps);
  if (const auto count = table.find("burn_in")) options.burn_in = count->large_integer(0, most_steps);
  if (const auto count = table.find("thin")) options.thin = count->integer(1, most_thinning);
  if (const auto count = table.find("chains")) options.chains = count->integer(1, most_chains);
  if (const auto count = table.find("side_by_side")) options.side_by_side = count->integer(1, most_chains);
}

// What goes unused is no error, since an override can add a key but cannot take one away.
void read_chain_steps(const SettingsTable& table, McmcOptions& options, std::vector<std::string>& notes) {
  constexpr int most_leapfrog_steps = 1000;
  if (const auto size = table.find("step_size")) {
    options.step_size = size->positive();
    if (*options.step_size > 1) size->fail_expecting("a number above 0 and at most 1, such as 0.2");
  }
  if (const auto target = table.find("target_acceptance")) {
    options.target_acceptance = target->positive();
    if (*options.target_acceptance >= 1) target->fail_expecting("a number between 0 and 1, such as 0.3");
    if (options.step_size) notes.push_back(target->origin() + ": not used, since mcmc.step_size is given");
  }
  if (const auto count = table.find("leapfrog_steps")) {
    options.leapfrog_steps = count->integer(1, most_leapfrog_steps);
    if (options.kernel != McmcKernel::hmc) {
      options.leapfrog_steps.reset();
      notes.push_back(count->origin() + ": not used, since the kernel is not hmc");
    }
  }
  if (options.burn_in == 0 && !options.step_size) {
    notes.push_back(table.at("burn_in").origin() + ": without a burn-in the step size is not tuned");
  }
}

}  // namespace

void read_mcmc_table(const Setting& mcmc, ProblemFile& problem) {
  const SettingsTable table =
      mcmc.table({"kernel", "samples", "burn_in", "chains", "thin", "step_size", "target_acceptance", "leapfrog_steps",
                  "delayed_acceptance", "keep_parameter", "side_by_side", "seed"});
  McmcOptions& options = problem.mcmc.emplace(McmcOptions());
  if (const auto kernel = table.find("kernel")) {
    options.kernel = kernel->choice<McmcKernel>(
        {{"pcn", McmcKernel::pcn}, {"gpcn", McmcKernel::gpcn}, {"mala", McmcKernel::mala}, {"hmc", McmcKernel::hmc}});
  }
  read_chain_lengths(table, options);
  read_chain_steps(table, options, problem.notes);
  if (const auto keeps = table.find("keep_parameter")) options.keep_parameter = keeps->boolean();
  if (const auto delays = table.find("delayed_acceptance")) {
    options.delayed_acceptance = delays->boolean();
    if (options.delayed_acceptance && coarser_descriptions(problem.model, 1, LevelChoice::next_of_any_size).empty()) {
      delays->fail(
          "the problem has no coarser level. It needs a state of order 2 or more, or a mesh that mesh.refine has "
          "refined (or a box of quadrilaterals or hexahedra with even counts) under a prior that holds on any mesh");
    }
  }
  options.key = read_random_key(table, RandomStream::chains);
  const bool is_bounded = std::ranges::any_of(problem.model.parameters, &ParameterDescription::is_bounded);
  if (!problem.map && (options.needs_laplace() || is_bounded)) problem.map = usual_map_options(problem);
}

}  // namespace infem
