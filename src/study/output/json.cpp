#include "study/output/json.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "study/output/answers_json.hpp"
#include "study/output/mcmc_json.hpp"
#include "study/output/result_folder.hpp"
#include "study/version.hpp"

namespace infem {
namespace {

using Json = nlohmann::ordered_json;

Json document() { return {{"format", result_format}, {version_key, version()}}; }

std::string text_of(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

template <class Range, class Convert>
Json list_of(const Range& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

template <class T>
Json along_axes(const std::array<T, 3>& values, int dimension) {
  return std::vector<T>(values.begin(), values.begin() + dimension);
}

void set_if_known(Json& json, const char* key, const std::optional<double>& value) {
  if (value) json[key] = *value;
}

/// An integer, unless it is too large for one.
Json whole(double count) { return count < 0x1p62 ? Json(std::llround(count)) : Json(count); }

Json placement_json(const HardwareSummary& hardware) {
  Json json = {{"kernels", hardware.kernels},
               {"solves", hardware.solves},
               {"ranks", hardware.ranks},
               {"groups", hardware.groups},
               {"threads", hardware.threads},
               {"kernels_hardware", hardware.kernels_hardware},
               {"solves_hardware", hardware.solves_hardware}};
  if (hardware.budget_bytes) json["budget_bytes"] = whole(*hardware.budget_bytes);
  if (!hardware.fallback.empty()) json["fallback"] = hardware.fallback;
  return json;
}

Json traffic_json(const DeviceCounters& counters, int shares = 1) {
  const auto share = [&](std::int64_t count) { return whole(static_cast<double>(count) / std::max(shares, 1)); };
  return {{"launches", share(counters.launches)},
          {"bytes_to_device", share(counters.bytes_to_device)},
          {"bytes_to_host", share(counters.bytes_to_host)}};
}

Json hardware_json(const HardwareSummary& hardware) {
  Json json = placement_json(hardware);
  json.update(traffic_json(hardware.counters));
  json["peak_bytes"] = hardware.counters.peak_bytes;
  return json;
}

Json dofs_json(const ProblemSummary& problem) {
  return {{"state", problem.state_dofs}, {"parameter", problem.parameter_dofs}};
}

Json prior_json(const ParameterSummary& parameter, int dimension) {
  const PriorDescription& prior = parameter.description.prior;
  Json json = {{"kind", name_of(prior.kind)}};
  if (const auto numbers = constant_coefficients(prior)) {
    json.update({{"gamma", numbers->gamma}, {"delta", numbers->delta}, {"robin", prior.robin}});
    for (int axis = 0; axis < dimension; ++axis)
      json["anisotropy"].push_back(along_axes(numbers->anisotropy[axis], dimension));
  }
  if (parameter.description.has_total_variation()) {
    set_if_known(json, "weight", prior.variation.weight.number());
    json.update({{"smoothing", prior.variation.smoothing}, {"delta", prior.variation.delta}});
  }
  if (const auto& scales = parameter.scales) {
    json["std"] = scales->std;
    json["correlation_length"] = along_axes(scales->correlation_length, dimension_of(parameter.description, dimension));
  }
  return json;
}

/// Of one of the summary's own.
Json probe_json(const ProbeSummary& probe, const Summary& summary) {
  const ProblemSummary& problem = summary.problem;
  const ParameterDescription& parameter = problem.parameters[probe.parameter].description;
  Json json = Json::object();
  if (probe.at) json = {{"at", along_axes(*probe.at, problem.mesh.dimension)}, {"parameter", parameter.name}};
  if (!probe.at && !parameter.is_constant()) json["region"] = probe.region;
  if (parameter.components > 1) json["component"] = probe.component;
  set_if_known(json, "truth", probe.truth);
  set_if_known(json, "map", probe.map);
  if (probe.variances) {
    json["prior_variance"] = probe.variances->prior;
    json["posterior_variance"] = probe.variances->posterior;
  }
  if (probe.map && probe.variances && summary.posterior) {
    const double reach = summary.posterior->interval_stds * std::sqrt(probe.variances->posterior);
    json["interval"] = {*probe.map - reach, *probe.map + reach};
  }
  if (summary.mcmc) json.update(mcmc_probe_json(*summary.mcmc, &probe - summary.probes.data()));
  return json;
}

Json states_json(const ProblemSummary& problem) {
  Json all;
  for (const auto& [field, dofs] : problem.states) {
    all[field.name] = {
        {"space", name_of(field.family)}, {"order", field.order}, {"components", field.components}, {"dofs", dofs}};
  }
  return all;
}

Json parameters_json(const Summary& summary) {
  const ProblemSummary& problem = summary.problem;
  Json all;
  for (const ParameterSummary& parameter : problem.parameters) {
    const ParameterDescription& field = parameter.description;
    Json& json = all[field.name] = {{"space", space_name(field)},
                                    {"order", field.order},
                                    {"components", field.components},
                                    {"dofs", parameter.dofs}};
    if (problem.has_priors) json["prior"] = prior_json(parameter, problem.mesh.dimension);
    set_if_known(json, "relative_error", parameter.relative_error);
    set_if_known(json, "prior_mean_relative_error", parameter.prior_mean_relative_error);
  }
  for (const ProbeSummary& probe : summary.probes) {
    if (!probe.at)
      all[problem.parameters[probe.parameter].description.name]["values"].push_back(probe_json(probe, summary));
  }
  return all;
}

Json set_json(const DataSummary& set) {
  Json json = {{"sensors", set.sensors}, {"readings", set.readings}, {"skipped", set.skipped}};
  set_if_known(json, "noise_std", set.noise_std);
  if (!set.noise.empty()) json["noise"] = set.noise;
  if (set.misfit) {
    json.update({{"misfit", *set.misfit},
                 {"rms_standardized_residual", set.rms_standardized_residual()},
                 {"outliers", set.outliers}});
  }
  return json;
}

/// The totals, and each named set.
Json data_json(const Summary& summary) {
  const std::vector<DataSummary>& sets = summary.problem.data;
  DataSummary total;
  for (const DataSummary& set : sets) {
    total.sensors += set.sensors;
    total.readings += set.readings;
    total.skipped += set.skipped;
    if (set.misfit) total.misfit = total.misfit.value_or(0) + *set.misfit;
    total.squares += set.squares;
    total.outliers += set.outliers;
    if (sets.size() > 1) continue;
    total.noise_std = set.noise_std;
    total.noise = set.noise;
  }
  Json json = set_json(total);
  json["synthetic"] = summary.synthetic;
  for (const DataSummary& set : sets) {
    if (!set.name.empty()) json["sets"][set.name] = set_json(set);
  }
  return json;
}

void add_problem(Json& json, const Summary& summary) {
  const ProblemSummary& problem = summary.problem;
  const MeshSource& mesh = problem.mesh;
  json["dofs"] = dofs_json(problem);
  json["mesh"] = {{"dimension", mesh.dimension},
                  {"cells", std::llround(mesh.cell_count())},
                  {"lower", along_axes(mesh.lower, mesh.dimension)},
                  {"upper", along_axes(mesh.upper, mesh.dimension)}};
  json["pde"] = {{"linear", problem.linear}, {"symmetric", problem.symmetric}, {"solver", problem.solver}};
  if (const auto& time = problem.time) {
    json["time"] = {{"end", time->end},
                    {"steps", time->steps},
                    {"scheme", name_of(time->scheme)},
                    {"kept_steps", problem.checkpoints.value_or(time->steps + 1)}};
    if (time->scheme == TimeDescription::Scheme::theta) json["time"]["theta"] = time->theta;
  }
  if (problem.experiments > 1) json["experiments"] = {{"count", problem.experiments}, {"operators", problem.operators}};
  json["states"] = states_json(problem);
  json["parameters"] = parameters_json(summary);
  json["data"] = data_json(summary);
}

void add_work(Json& json, const StageSummary& stage) {
  json["fine_solves"] = stage.counts.fine_solves;
  json["krylov_iterations"] = stage.counts.krylov_iterations;
  json["seconds"] = stage.seconds;
}

/// The work of those of the named stages that have ended.
StageSummary total_of(const Summary& summary, const std::vector<std::string>& names) {
  StageSummary total;
  for (const StageSummary& stage : summary.stages) {
    if (std::ranges::find(names, stage.name) == names.end()) continue;
    total.seconds += stage.seconds;
    total.counts.fine_solves += stage.counts.fine_solves;
    total.counts.krylov_iterations += stage.counts.krylov_iterations;
  }
  return total;
}

Json step_json(const NewtonStep& step) {
  Json json = {{"iteration", step.iteration},
               {"cost", step.cost},
               {"misfit", step.misfit},
               {"regularization", step.regularization},
               {"gradient_norm", step.gradient_norm}};
  if (step.iteration == 0) return json;
  json["cg_iterations"] = step.cg_iterations;
  json["step_length"] = step.step_length;
  json["hessian"] = name_of(step.hessian);
  return json;
}

Json coarse_run_json(const CoarseRun& run) {
  return {{"state_dofs", run.state_dofs},
          {"cost", run.cost},
          {"newton_iterations", run.newton_iterations},
          {"cg_iterations", run.cg_iterations},
          {"preconditioner_actions", run.preconditioner_actions},
          {"seconds", run.seconds}};
}

Json map_json(const MapSummary& map, const Summary& summary) {
  Json json = {{"converged", map.converged},
               {"method", map.method},
               {"cost", map.cost},
               {"misfit", map.misfit},
               {"regularization", map.regularization},
               {"gradient_norm", map.gradient_norm},
               {"reference_gradient_norm", map.reference_gradient_norm},
               {"rms_standardized_residual", map.rms_standardized_residual},
               {"newton_iterations", map.newton_iterations},
               {"cg_iterations", map.cg_iterations},
               {"active_bounds", map.active_bounds}};
  // The set-up builds the mesh levels and preconditioners that the optimiser uses, so it is this stage's work too.
  add_work(json, total_of(summary, {stage::setup, stage::map}));
  json["coarse_levels"] = list_of(map.coarse_runs, coarse_run_json);
  json["history"] = list_of(map.history, step_json);
  for (std::size_t i = 0; i < map.step_counters.size(); ++i)
    json["history"][i].update(traffic_json(map.step_counters[i]));
  return json;
}

Json laplace_json(const LaplaceSummary& laplace, const Summary& summary) {
  Json json = {
      {"hessian", name_of(laplace.hessian)},        {"eigenvalues", laplace.eigenvalues},
      {"smallest_seen", laplace.smallest_seen},     {"largest_omitted", laplace.largest_omitted},
      {"hessian_actions", laplace.hessian_actions}, {"eigen_seconds", total_of(summary, {stage::eigenpairs}).seconds}};
  add_work(json, total_of(summary, {stage::eigenpairs, stage::posterior}));
  if (laplace.counters) json["per_hessian_action"] = traffic_json(*laplace.counters, laplace.hessian_actions);
  if (const auto& field = laplace.std_field) {
    json["std_field"] = {{"method", field->samples == 0 ? "exact" : "sampled"},
                         {"samples", field->samples},
                         {"relative_error", field->relative_error}};
  }
  if (summary.posterior) json.update(posterior_json(*summary.posterior));
  return json;
}

Json stage_json(const StageSummary& stage) {
  Json json;
  json["name"] = stage.name;
  add_work(json, stage);
  json["output_seconds"] = stage.output_seconds;
  json["peak_memory_bytes"] = static_cast<std::int64_t>(stage.peak_memory_bytes);
  if (stage.peak_device_bytes > 0) json["peak_device_bytes"] = whole(stage.peak_device_bytes);
  json["kernels"] = stage.kernels;
  json["solves"] = stage.solves;
  json["recomputes_coefficients"] = stage.recomputes;
  json["started_from"] = std::array{"scratch", "checkpoint", "result"}.at(static_cast<std::size_t>(stage.start));
  for (const auto& [name, count] : Traffic::counts) json["communication"][name] = stage.traffic.*count;
  return json;
}

Json bytes_json(const std::string& name, double host_bytes, double device_bytes) {
  return {{"name", name}, {"host_bytes", whole(host_bytes)}, {"device_bytes", whole(device_bytes)}};
}

Json stage_plan_json(const StagePlan& stage) {
  Json json = bytes_json(stage.name, stage.memory.host_bytes(), stage.memory.device_bytes());
  json["recomputes_coefficients"] = stage.recomputes;
  json["items"] = list_of(stage.memory.items, [](const MemoryItem& item) {
    return bytes_json(item.name, item.host_bytes, item.device_bytes);
  });
  return json;
}

Json difference_json(const FiniteDifference& difference) {
  return {{"step", difference.step},
          {"slope", difference.slope},
          {"slope_error", difference.slope_error},
          {"curvature", difference.curvature},
          {"curvature_error", difference.curvature_error}};
}

Json problem_or_null(const std::string& problem) { return problem.empty() ? Json() : Json(problem); }

Json device_json(const DeviceInfo& device) {
  return {{"name", device.name},
          {"usable", device.problem.empty()},
          {"is_card", device.is_card},
          {"memory_bytes", device.memory_bytes},
          {"double_precision", device.double_precision},
          {"problem", problem_or_null(device.problem)}};
}

Json backend_json(const BackendInfo& backend) {
  return {{"name", backend.name},
          {"available", backend.problem.empty()},
          {"version", backend.version},
          {"problem", problem_or_null(backend.problem)},
          {"devices", list_of(backend.devices, device_json)}};
}

Json checked_device_json(const CheckedDevice& device) {
  const auto kernel_json = [&](const KernelCheck& kernel) {
    return Json{{"name", kernel.kernel},
                {"passed", kernel.passed()},
                {"relative_error", kernel.relative_error},
                {"tolerance", kernel.tolerance},
                {"seconds", kernel.seconds},
                {"bytes_per_second", kernel.bytes_per_second()},
                {"fraction_of_bandwidth", kernel.bytes_per_second() / device.check.copy_bytes_per_second}};
  };
  return {{"backend", device.backend},
          {"device", device.name},
          {"passed", device.passed()},
          {"copy_bytes_per_second", device.check.copy_bytes_per_second},
          {"kernels", list_of(device.check.kernels, kernel_json)}};
}

}  // namespace

std::string summary_json(const Summary& summary) {
  constexpr std::array statuses = {"unfinished", "done", "failed"};
  Json json = document();
  json["status"] = statuses.at(static_cast<std::size_t>(summary.status));
  if (summary.status == Summary::Status::failed) json["error"] = summary.error;
  json["warnings"] = summary.warnings;
  json["notes"] = summary.notes;
  json["device"] = hardware_json(summary.hardware);
  add_problem(json, summary);
  if (summary.map) json["map"] = map_json(*summary.map, summary);
  if (summary.laplace) json["laplace"] = laplace_json(*summary.laplace, summary);
  if (summary.mcmc) add_work(json["mcmc"] = mcmc_json(*summary.mcmc), total_of(summary, {stage::mcmc}));
  if (!summary.predictions.empty()) json["predictions"] = predictions_json(summary.predictions);
  json["probes"] = Json::array();
  for (const ProbeSummary& probe : summary.probes) {
    if (probe.at) json["probes"].push_back(probe_json(probe, summary));
  }
  json["stages"] = list_of(summary.stages, stage_json);
  json["seconds"] = summary.seconds;
  json["estimated_memory_bytes"] = static_cast<std::int64_t>(summary.problem.estimated_memory_bytes);
  json["estimated_device_bytes"] = whole(summary.problem.estimated_device_bytes);
  json["files"] = summary.files;
  return text_of(json);
}

std::string verification_json(const Verification& verification) {
  const DerivativeCheck& check = verification.check;
  Json json = document();
  json.update({{"cost", check.cost},
               {"misfit", check.misfit},
               {"regularization", check.regularization},
               {"gradient_norm", check.gradient_norm},
               {"slope", check.slope},
               {"curvature", check.curvature},
               {"gauss_newton_curvature", check.gauss_newton_curvature},
               {"passed", check.passed()},
               {"tolerance", DerivativeCheck::tolerance},
               {"slope_error", check.slope_error},
               {"curvature_error", check.curvature_error},
               {"finite_differences", list_of(check.differences, difference_json)},
               {"device", hardware_json(verification.hardware)},
               {"dofs", dofs_json(verification.problem)}});
  return text_of(json);
}

std::string plan_json(const Plan& plan) {
  Json json = document();
  json.update({{"fits", plan.shortage.empty()},
               {"problem", problem_or_null(plan.shortage)},
               {"device", placement_json(plan.hardware)},
               {"dofs", {{"state", whole(plan.state_dofs)}, {"parameter", whole(plan.parameter_dofs)}}},
               {"pde", {{"symmetric", plan.symmetric}, {"solver", plan.solver}}},
               {"host_bytes", whole(plan.host_bytes)},
               {"device_bytes", whole(plan.device_bytes)},
               {"stages", list_of(plan.stages, stage_plan_json)}});
  return text_of(json);
}

std::string devices_json(const std::vector<BackendInfo>& backends, const LibraryBuilds& libraries,
                         const std::optional<std::vector<CheckedDevice>>& checks) {
  Json json = document();
  json["backends"] = list_of(backends, backend_json);
  json["libraries"] = {{"mfem", libraries.mfem}, {"hypre", libraries.hypre}, {"mpi", libraries.mpi}};
  if (checks) json["checks"] = list_of(*checks, checked_device_json);
  return text_of(json);
}

}  // namespace infem
