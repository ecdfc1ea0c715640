#include <fmt/format.h>

#include "study/stages/stages.hpp"
#include "study/store/store.hpp"

namespace infem {
namespace {

std::string eigen_settings(const EigenOptions& options) {
  return fmt::format(
      "{}, oversampling {}, {} Hessian, key {}",
      options.rank ? fmt::format("rank {}", *options.rank) : fmt::format("threshold {}", options.threshold),
      options.oversampling, name_of(options.hessian), options.seed);
}

Eigenpairs search_for_eigenpairs(Run& run, EigenOptions options, Checkpoints& checkpoints,
                                 std::optional<DeviceCounters>& counters) {
  Findings::OnDevice& held = run.found().on_device;
  options.largest_expected = run.found().largest_curvature;
  linearization_at_map(run);
  if (const ModelGroups* groups = run.setup().groups(); groups != nullptr && !groups->divides_experiments()) {
    held.problem = groups->inverse_problem(run.found().readings);
    held.point = groups->share(held.point, run.found().readings);
  }
  const auto start = run.device_counters();
  Eigenpairs pairs = find_eigenpairs(*held.problem, *held.point, options, run.log(), checkpoints);
  counters = run.counters_since(start);
  return pairs;
}

}  // namespace

Eigenpairs& eigenpairs_of(Run& run, const EigenOptions& options) {
  Findings::OnDevice& held = run.found().on_device;
  if (held.pairs) return *held.pairs;
  std::optional<DeviceCounters> counters;
  run.store().with_checkpoints(stage::eigenpairs, eigen_settings(options), [&](Checkpoints& checkpoints) {
    if (const SavedState* saved = checkpoints.saved()) held.pairs = restore_eigenpairs(*saved, run.log());
    if (!held.pairs) held.pairs = search_for_eigenpairs(run, options, checkpoints, counters);
  });
  Eigenpairs& pairs = held.pairs.value();
  // Its state and solver are the largest things held, and only the spread at the sensors may need them again.
  const std::optional<LaplaceRequest>& request = run.file().laplace;
  const bool is_exact = request && request->answers.sensor_spread == AnswersRequest::Spread::exact;
  if (run.summary().posterior || !(is_exact || (options.keeps_responses && pairs.responses.empty())))
    held.point.reset();
  LaplaceSummary& summary = run.summary().laplace ? *run.summary().laplace : run.summary().laplace.emplace();
  summary.hessian = options.hessian;
  summary.eigenvalues = pairs.values;
  summary.smallest_seen = pairs.smallest_seen;
  summary.largest_omitted = pairs.largest_omitted;
  summary.hessian_actions = pairs.hessian_actions;
  summary.counters = counters;
  return pairs;
}

void run_eigenpairs_stage(Run& run, const EigenOptions& options) {
  run.compute(stage::eigenpairs, [&] { eigenpairs_of(run, options); });
  run.end_stage(stage::eigenpairs);
  run.save();
}

}  // namespace infem
