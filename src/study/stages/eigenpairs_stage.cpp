#include "study/stages/stages.hpp"

namespace infem {

Eigenpairs& eigenpairs_of(Run& run, const EigenOptions& options) {
  Findings::OnDevice& held = run.found().on_device;
  if (held.pairs) return *held.pairs;
  EigenOptions informed = options;
  informed.largest_expected = run.found().largest_curvature;
  linearization_at_map(run);
  if (const ModelGroups* groups = run.setup().groups()) {
    held.problem = groups->inverse_problem(run.found().readings);
    held.point = groups->share(held.point, run.found().readings);
  }
  const auto start = run.device_counters();
  Eigenpairs& pairs = held.pairs.emplace(find_eigenpairs(*held.problem, *held.point, informed, run.log()));
  held.point.reset();  // its state and solver are the largest things held
  LaplaceSummary& summary = run.summary().laplace ? *run.summary().laplace : run.summary().laplace.emplace();
  summary.hessian = options.hessian;
  summary.eigenvalues = pairs.values;
  summary.smallest_seen = pairs.smallest_seen;
  summary.largest_omitted = pairs.largest_omitted;
  summary.hessian_actions = pairs.hessian_actions;
  summary.counters = run.counters_since(start);
  return pairs;
}

void run_eigenpairs_stage(Run& run, const EigenOptions& options) {
  run.compute(stage::eigenpairs, [&] { eigenpairs_of(run, options); });
  run.end_stage(stage::eigenpairs);
  run.save();
}

}  // namespace infem
