#include "api/arrays.hpp"
#include "api/problem_parts.hpp"
#include "inference/map_journal.hpp"
#include "study/data_summary.hpp"
#include "study/input/tables.hpp"
#include "study/map_advice.hpp"
#include "study/store/stored_stage.hpp"
#include "study/text/reports.hpp"

// The search for the MAP point, and the check of the derivatives that it relies on.
namespace infem::api {
namespace {

NewtonStep shown(const infem::NewtonStep& step) {
  return {step.iteration,     step.cost,          step.misfit,      step.regularization,
          step.gradient_norm, step.cg_iterations, step.step_length, step.hessian == HessianKind::gauss_newton};
}

MapOptions read_map_options(const Problem::Parts& parts, const Map& given) {
  ProblemFile file;
  file.model.parameters = parts.setup.file().model.parameters;
  file.sets = parts.setup.file().sets;
  parts.team.ranks().agree_on_errors([&] {
    const TomlValue table = parts.table_with("map", given);
    read_map_table(Setting(table, "map"), file);
  });
  return file.map.value();
}

void take_result(Problem::Parts& parts, const MapResult& result, MapPoint& found) {
  found.parameter = parts.numbered()->parameters().gather(result.point->parameter());
  found.predicted = PdeModel::predicted_at(*result.point);
  found.converged = result.converged();
  found.failure = result.failure;
  found.cost = result.cost;
  found.misfit = result.misfit;
  found.regularization = result.regularization;
  found.gradient_norm = result.gradient_norm;
  found.newton_iterations = result.newton_iterations;
  found.cg_iterations = result.cg_iterations;
  found.method = result.method;
  found.active_bounds = result.active_bounds;
  parts.last = {found.parameter, result.point, parts.setup.recomputes(), result.largest_curvature};
}

MapPoint search(Problem::Parts& parts, MapOptions options, NumbersView start, const Callback& callback) {
  const Communicator& ranks = parts.team.ranks();
  const PdeModel& model = parts.setup.model();
  const Numbering& numbering = parts.numbered()->parameters();
  MapPoint found;
  options.on_step = [&](const infem::NewtonStep& step) {
    found.history.push_back(shown(step));
    parts.narrator.newton_step(step);
  };
  if (ranks.any(callback != nullptr)) {
    options.on_iterate = [&](const infem::NewtonStep& step, const Vector& iterate) {
      const Numbers parameter = numbering.gather(iterate);
      bool stops = false;
      ranks.agree_on_errors([&] { stops = callback && !callback(shown(step), parameter); });
      return !ranks.any(stops);
    };
  }
  if (!start.empty()) options.start = numbering.scatter(start);
  parts.last = {};
  const auto problem = parts.setup.inverse_problem(parts.readings);
  const MapResult result =
      find_map_point(*problem, options,
                     options.uses_coarse_levels() ? model.coarse_levels(parts.readings) : std::vector<CoarseLevel>());
  take_result(parts, result, found);

  if (!result.converged() && result.stop != MapResult::Stop::asked_to) parts.setup.log().warning(result.failure);
  advise_on_map_point(result, parts.inverse_problem(),
                      summarise_data(parts.setup.file(), parts.readings, found.predicted), parts.setup.log());
  return found;
}

}  // namespace

MapPoint Problem::find_map(const Map& options, NumbersView start, const Callback& callback) const {
  return parts_->team.call([&] {
    parts_->require_prior_and_readings("find_map");
    if (parts_->team.ranks().any(!start.empty())) parts_->require_vector(start, parameter_dofs(), "the start");
    const MapOptions read = read_map_options(*parts_, options);
    parts_->setup.plan_stages(read, {});
    MapPoint found;
    const StageSummary stage = parts_->run_timed(stage::map, [&] { found = search(*parts_, read, start, callback); });
    found.fine_solves = stage.counts.fine_solves;
    found.seconds = stage.seconds;
    return found;
  });
}

MapPoint Problem::load_map(const std::filesystem::path& folder) const {
  return parts_->call([&] {
    parts_->require_prior_and_readings("load_map");
    const StoredStage stored(parts_->setup, folder, stage::map);
    MapPoint found;
    parts_->last = {};
    const auto add_row = [&](const infem::NewtonStep& step) { found.history.push_back(shown(step)); };
    take_result(*parts_, restore_map_point(parts_->inverse_problem(), stored.state(), add_row), found);
    return found;
  });
}

DerivativeCheck Problem::verify(NumbersView at, NumbersView direction) const {
  const infem::DerivativeCheck check = parts_->call([&] {
    parts_->require_prior_and_readings("verify");
    const auto given_or = [&](NumbersView numbers, const char* name, const std::function<Vector()>& usual) {
      if (!parts_->team.ranks().any(!numbers.empty())) return usual();
      parts_->require_vector(numbers, parameter_dofs(), name);
      return parts_->numbered()->parameters().scatter(numbers);
    };
    const infem::Prior& prior = parts_->setup.model().prior();
    const Vector parameter = given_or(at, "the parameter", [&] { return prior.mean(); });
    const Vector along =
        given_or(direction, "the direction", [&] { return prior.sample(VerifyRequest::direction_key); });
    return check_derivatives(parts_->inverse_problem(), parameter, along);
  });
  std::vector<FiniteDifference> differences;
  for (const infem::FiniteDifference& row : check.differences) {
    differences.push_back({row.step, row.slope, row.slope_error, row.curvature, row.curvature_error});
  }
  return {.passed = check.passed(),
          .cost = check.cost,
          .misfit = check.misfit,
          .regularization = check.regularization,
          .gradient_norm = check.gradient_norm,
          .slope = check.slope,
          .curvature = check.curvature,
          .gauss_newton_curvature = check.gauss_newton_curvature,
          .slope_error = check.slope_error,
          .curvature_error = check.curvature_error,
          .differences = std::move(differences),
          .text = verification_report(check)};
}

}  // namespace infem::api
