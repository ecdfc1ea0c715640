#include <fmt/format.h>

#include <utility>

#include "base/random.hpp"
#include "study/stages/stages.hpp"

namespace infem {
namespace {

Vector square_root(Vector variance) {
  variance.device().square_root_entries(variance.owned());
  return variance;
}

}  // namespace

const LaplacePosterior& posterior_of(Run& run, const LaplaceRequest& request) {
  Findings::OnDevice& held = run.found().on_device;
  if (held.posterior) return *held.posterior;
  Eigenpairs pairs = std::move(eigenpairs_of(run, request.eigen));
  held.pairs.reset();
  const ModelGroups* groups = run.setup().groups();
  const Prior& prior = groups != nullptr ? groups->prior() : run.model().prior();
  return held.posterior.emplace(prior, run.found().map.in(run.model()), std::move(pairs), run.log());
}

void run_posterior_stage(Run& run, const LaplaceRequest& request) {
  Findings::OnDevice& held = run.found().on_device;
  VarianceFields variances;
  std::vector<Vector> samples;
  run.compute(stage::posterior, [&] {
    const LaplacePosterior& posterior = posterior_of(run, request);
    // Copies of the probes would double their memory, and a later stage makes them again.
    std::vector<Vector> functionals;
    for (Probe& probe : std::exchange(held.probes, {})) functionals.push_back(std::move(probe.functional));
    const std::vector<Variances> at_probes = posterior.variances(functionals, run.log());
    for (std::size_t i = 0; i < at_probes.size(); ++i) run.summary().probes[i].variances = at_probes[i];
    variances = posterior.variance_fields(request.variance, run.log());
    std::vector<std::uint64_t> keys(request.samples);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = random_key(request.sample_key, i);
    samples = posterior.samples(keys, run.log());
  });
  if (!run.found().keeps_posterior) held.posterior.reset();
  run.summary().laplace->std_field = {.samples = variances.samples, .relative_error = variances.relative_error};
  run.end_stage(stage::posterior);
  run.save([&](FieldOutput& fields) {
    fields.add_parameters("_prior_std", square_root(std::move(variances.prior)));
    fields.add_parameters("_posterior_std", square_root(std::move(variances.posterior)));
    for (int i = 0; i < request.samples; ++i) {
      fields.add_parameters(fmt::format("_sample_{}", i + 1), samples[i], false);
    }
  });
}

}  // namespace infem
