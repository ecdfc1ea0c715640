#include <cmath>
#include <utility>

#include "base/interruption.hpp"
#include "infem/errors.hpp"
#include "inference/approach.hpp"
#include "inference/map_journal.hpp"
#include "study/data_summary.hpp"
#include "study/map_advice.hpp"
#include "study/series_output.hpp"
#include "study/stages/stages.hpp"

namespace infem {
namespace {

void compare_with_truth(Run& run, Vector parameter, std::optional<double> ParameterSummary::* entry) {
  const Vector& truth = run.found().truth.in(run.model());
  parameter.add(-1, truth);
  const std::vector<double> errors = run.model().parameter_l2_norms(parameter);
  const std::vector<double> sizes = run.model().parameter_l2_norms(truth);
  for (std::size_t i = 0; i < errors.size(); ++i) run.summary().problem.parameters[i].*entry = errors[i] / sizes[i];
}

void summarise_map(Run& run, const MapResult& result, MapSummary map) {
  const Findings& found = run.found();
  const InverseProblem& problem = *found.on_device.problem;
  std::vector<DataSummary>& data = run.summary().problem.data;
  map.converged = result.converged();
  map.cost = result.cost;
  map.misfit = result.misfit;
  map.regularization = result.regularization;
  map.gradient_norm = result.gradient_norm;
  map.reference_gradient_norm = result.reference_gradient_norm;
  map.newton_iterations = result.newton_iterations;
  map.cg_iterations = result.cg_iterations;
  map.coarse_runs = result.coarse_runs;
  map.method = result.method;
  map.active_bounds = result.active_bounds;
  data = summarise_data(run.file(), found.readings, found.predicted);
  double squares = 0;
  for (const DataSummary& set : data) squares += set.squares;
  map.rms_standardized_residual = std::sqrt(squares / static_cast<double>(problem.data_count()));
  if (found.truth) {
    compare_with_truth(run, result.point->parameter(), &ParameterSummary::relative_error);
    compare_with_truth(run, run.model().prior().mean(), &ParameterSummary::prior_mean_relative_error);
  }
  advise_on_map_point(result, problem, data, run.log());
  run.summary().map = std::move(map);
  run.evaluate_probes(result.point->parameter(), &ProbeSummary::map);
}

MapResult find_or_restore(Run& run, const MapOptions& options, Checkpoints& checkpoints) {
  const DeferredInterruptions at_once(false);  // a step can take long, and the search keeps the iterate before it
  const Findings& found = run.found();
  const InverseProblem& problem = *found.on_device.problem;
  if (const SavedState* saved = checkpoints.saved(); saved != nullptr && holds_map_point(*saved, options)) {
    return restore_map_point(problem, *saved, options.on_step);
  }
  return find_map_point(
      problem, options,
      options.uses_coarse_levels() ? run.model().coarse_levels(found.readings) : std::vector<CoarseLevel>(),
      checkpoints);
}

/// Returns why it did not converge, or nothing.
std::string optimise(Run& run, MapOptions options, Checkpoints& checkpoints) {
  Findings& found = run.found();
  MapSummary map;
  std::optional<DeviceCounters> before_step = run.device_counters();
  options.on_step = [&](const NewtonStep& step) {
    map.history.push_back(step);
    if (const auto counters = run.counters_since(before_step)) map.step_counters.push_back(*counters);
    before_step = run.device_counters();
    run.observer().newton_step(step);
    run.log().share_warnings(run.communicator());
  };
  found.on_device.problem = run.setup().inverse_problem(found.readings);
  const MapResult result = find_or_restore(run, options, checkpoints);
  found.on_device.point = result.point;
  found.on_device.point_recomputes = run.setup().recomputes();
  found.largest_curvature = result.largest_curvature;
  found.map = result.point->parameter();
  found.predicted = PdeModel::predicted_at(*result.point);
  summarise_map(run, result, std::move(map));
  return result.failure;
}

}  // namespace

void run_map_stage(Run& run, const MapOptions& options) {
  Findings& found = run.found();
  std::string failure;
  run.compute_with_checkpoints(stage::map, "",
                               [&](Checkpoints& checkpoints) { failure = optimise(run, options, checkpoints); });
  run.end_stage(stage::map);
  run.save([&](FieldOutput& fields) {
    const Linearization& point = *found.on_device.point;
    fields.add_solution("_map", point.parameter(), PdeModel::state_at(point));
    write_series(run, stage::map, PdeModel::solution_at(point));
    run.files().write_sensor_tables(result_name::sensor_fit, fit_quantities(found.readings, found.predicted));
  });
  found.is_map_saved = true;
  if (!failure.empty()) throw SolveError(failure);
}

const Linearization& linearization_at_map(Run& run) {
  Findings::OnDevice& held = run.found().on_device;
  if (!held.point || held.point_recomputes != run.setup().recomputes()) {
    held.point.reset();
    held.problem = run.setup().inverse_problem(run.found().readings);
    held.point = approach(*held.problem, run.found().map.in(run.model()));
    held.point_recomputes = run.setup().recomputes();
  }
  return *held.point;
}

}  // namespace infem
