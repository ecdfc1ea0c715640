#include "study/text/reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "study/format_bytes.hpp"
#include "study/text/answers_reports.hpp"
#include "study/text/hardware_reports.hpp"
#include "study/text/mcmc_report.hpp"
#include "study/text/words.hpp"

namespace infem {
namespace {

constexpr std::size_t most_probes_shown = 10;

std::string per_axis(int dimension, const std::function<double(int)>& length) {
  std::vector<double> lengths(dimension);
  for (int axis = 0; axis < dimension; ++axis) lengths[axis] = length(axis);
  return fmt::format("{:.4g}", fmt::join(lengths, " x "));
}

std::string mesh_text(const MeshSource& mesh) {
  std::vector<std::string> kinds;
  for (const auto& [shape, count] : mesh.cells_by_shape()) {
    const auto& box = mesh.box();
    kinds.push_back(
        box && !box->simplices
            ? fmt::format("{} {}", fmt::join(std::span(box->cells).first(mesh.dimension), " x "), plural_name(shape))
            : fmt::format("{:.0f} {}", count, plural_name(shape)));
  }
  return fmt::format("{}, extent {}, {}cell size {}", fmt::join(kinds, ", "),
                     per_axis(mesh.dimension, [&](int axis) { return mesh.upper[axis] - mesh.lower[axis]; }),
                     mesh.box() ? "" : "mean ",
                     per_axis(mesh.dimension, [&](int axis) { return mesh.cell_size()[axis]; }));
}

std::string bound_text(const char* relation, const std::optional<FieldValue>& bound) {
  if (!bound) return "";
  const std::vector<form::Expr>& values = bound->components;
  const bool is_one = values.front().number() && std::ranges::count(values, values.front()) == std::ssize(values);
  return is_one ? fmt::format(", {} {:.6g}", relation, *values.front().number())
                : fmt::format(", {} its bound", relation);
}

std::string prior_text(const ParameterSummary& parameter, int dimension) {
  const PriorDescription& prior = parameter.description.prior;
  std::string text = name_of(prior.kind);
  if (const auto& scales = parameter.scales) {
    const auto length = [&](int axis) { return scales->correlation_length[axis]; };
    text += fmt::format(", std {:.4g}, correlation length {}", scales->std,
                        per_axis(parameter.description.faces ? 1 : dimension, length));
  }
  if (const auto numbers = constant_coefficients(prior)) {
    text += fmt::format(" (gamma {:.4g}, delta {:.4g})", numbers->gamma, numbers->delta);
  }
  if (prior.std.components.size() == 1 && prior.std.components[0].number()) {
    text += fmt::format(", std {:.4g}", *prior.std.components[0].number());
  }
  if (parameter.description.has_total_variation()) {
    if (const auto weight = prior.variation.weight.number()) text += fmt::format(", weight {:.4g}", *weight);
    text += fmt::format(", smoothing {:.4g}", prior.variation.smoothing);
  }
  return text + bound_text("at least", parameter.description.lower) +
         bound_text("at most", parameter.description.upper);
}

std::string field_text(const FieldDescription& field, const std::string& kind, std::int64_t dofs) {
  return fmt::format("{}, {}, {}{}", field.name, kind,
                     field.components == 1 ? "" : count_of(field.components, "component") + ", ",
                     count_of(dofs, "unknown"));
}

std::string kind_text(const ParameterDescription& parameter) {
  if (parameter.is_constant()) return "constant";
  if (parameter.regions) return "constant in each of " + count_of(std::ssize(parameter.regions->names), "region");
  std::string text = parameter.order == 0 ? "constant in each cell" : fmt::format("order {}", parameter.order);
  if (parameter.faces) text += " on faces";
  if (parameter.coarsen > 0) text += ", " + count_of(parameter.coarsen, "level") + " coarser";
  return text;
}

std::string survey_report(const ProblemSummary& problem) {
  std::string text;
  if (const auto& time = problem.time) {
    const bool has_theta = time->scheme == TimeDescription::Scheme::theta;
    text += row("time", fmt::format("{} to t = {:.6g}, {}{}", count_of(time->steps, "step"), time->end,
                                    has_theta ? fmt::format("theta = {}", time->theta) : name_of(time->scheme),
                                    problem.checkpoints ? fmt::format("; {} are kept, and the others computed again",
                                                                      *problem.checkpoints)
                                                        : ""));
  }
  if (problem.experiments == 1) return text;
  return text + row("survey", fmt::format("{} with {}", count_of(problem.experiments, "experiment"),
                                          count_of(problem.operators, "operator")));
}

std::string set_prefix(const DataSummary& set) { return set.name.empty() ? "" : set.name + ": "; }

std::string fit_report(const ProblemSummary& problem) {
  std::string text;
  for (const DataSummary& set : problem.data) {
    if (!set.misfit) continue;
    text += row("fit", fmt::format("{}residuals of {:.3g} times noise_std{}, root mean square{}", set_prefix(set),
                                   set.rms_standardized_residual(),
                                   set.noise_std ? fmt::format(" ({:.4g})", *set.noise_std) : "",
                                   set.is_robust ? fmt::format("; {} beyond 3", set.outliers) : ""));
  }
  for (const ParameterSummary& parameter : problem.parameters) {
    if (!parameter.relative_error || !std::isfinite(*parameter.relative_error)) continue;
    text += row("truth",
                fmt::format("{}: relative L2 error {:.3g}; the prior's mean has {:.3g}", parameter.description.name,
                            *parameter.relative_error, *parameter.prior_mean_relative_error));
  }
  return text;
}

std::string map_report(const MapSummary& map) {
  std::string steps = count_of(map.newton_iterations, map.method == "lbfgs" ? "L-BFGS step" : "Newton step");
  if (!map.coarse_runs.empty()) steps += " from " + count_of(std::ssize(map.coarse_runs), "coarse level");
  if (map.active_bounds > 0) steps += ", with " + count_of(map.active_bounds, "unknown") + " on a bound";
  return row("MAP point", fmt::format("cost {:.8g} (misfit {:.6g}, regularization {:.6g}) after {}", map.cost,
                                      map.misfit, map.regularization, steps));
}

std::string laplace_report(const LaplaceSummary& laplace) {
  const std::vector<double>& values = laplace.eigenvalues;
  std::string spectrum = count_of(std::ssize(values), "eigenvalue");
  if (!values.empty()) {
    spectrum += fmt::format(" from {:.5g} to {:.3g}; {} above 1, where the data outweigh the prior", values.front(),
                            values.back(), std::ranges::count_if(values, [](double value) { return value > 1; }));
  }
  std::string text = row("spectrum", spectrum);
  if (const auto& field = laplace.std_field) {
    text += row("std field", field->samples == 0 ? "exact"
                                                 : fmt::format("from {} samples, with a relative error up to {:.2g} %",
                                                               field->samples, 100 * field->relative_error));
  }
  return text;
}

/// Those at points, or the values of the parameters with regions.
std::string probes_report(const Summary& summary, bool at_points) {
  std::vector<ProbeSummary> probes = summary.probes;
  std::erase_if(probes, [&](const ProbeSummary& probe) { return probe.at.has_value() != at_points; });
  std::string text;
  for (const ProbeSummary& probe : std::span(probes).first(std::min(probes.size(), most_probes_shown))) {
    if (!probe.map) break;
    std::string line = fmt::format("{}: {:.6g}", probe_name(probe, summary.problem), *probe.map);
    if (const auto& variances = probe.variances) {
      line += fmt::format(", std {:.3g} (prior {:.3g})", std::sqrt(variances->posterior), std::sqrt(variances->prior));
    }
    if (probe.truth) line += fmt::format(", truth {:.6g}", *probe.truth);
    text += row(at_points ? "probe" : "value", line);
  }
  if (text.empty() || probes.size() <= most_probes_shown) return text;
  return text + row("", fmt::format("and {} more in summary.json", probes.size() - most_probes_shown));
}

}  // namespace

std::string probe_name(const ProbeSummary& probe, const ProblemSummary& problem) {
  const ParameterDescription& parameter = problem.parameters[probe.parameter].description;
  const std::string name = parameter.name + (parameter.components > 1 ? fmt::format("[{}]", probe.component) : "");
  if (probe.at)
    return fmt::format("{} at ({})", name, fmt::join(std::span(*probe.at).first(problem.mesh.dimension), ", "));
  return parameter.is_constant() ? name : name + " in " + probe.region;
}

std::string model_report(const ProblemSummary& problem) {
  std::string text = row("mesh", mesh_text(problem.mesh));
  for (const ParameterSummary& parameter : problem.parameters) {
    text += row("parameter", field_text(parameter.description, kind_text(parameter.description), parameter.dofs));
    if (problem.has_priors) text += row("prior", prior_text(parameter, problem.mesh.dimension));
  }
  std::string data;
  for (const DataSummary& set : problem.data)
    data += row("data", set_prefix(set) +
                            (problem.time || problem.experiments > 1 ? count_of(set.readings, "reading")
                                                                     : count_of(set.sensors, "sensor")) +
                            (set.noise.empty() ? "" : "; noise: " + set.noise));
  std::vector<std::string> names;
  for (const auto& [state, dofs] : problem.states) {
    text += row("state", field_text(state, fmt::format("{} of order {}", name_of(state.family), state.order), dofs));
    names.push_back(state.name);
  }
  return text +
         row("PDE", fmt::format("{} in {}, {}", problem.linear ? "linear" : "nonlinear", fmt::join(names, ", "),
                                problem.symmetric ? "symmetric" : "not symmetric")) +
         survey_report(problem) + row("solver", problem.solver) + data;
}

std::string problem_report(const ProblemSummary& problem, const HardwareSummary& hardware) {
  return model_report(problem) +
         hardware_report(hardware, problem.estimated_memory_bytes, problem.estimated_device_bytes) + "\n";
}

std::string newton_row(const NewtonStep& step, double seconds) {
  const std::string iterate = fmt::format("{:>4} {:>15.8e} {:>11.4e} {:>11.4e} {:>9.2e}", step.iteration, step.cost,
                                          step.misfit, step.regularization, step.gradient_norm);
  if (step.iteration == 0) {
    return fmt::format("{:>4} {:>15} {:>11} {:>11} {:>9} {:>4} {:>8} {:>4} {:>7}\n{} {:>26.1f}\n", "step", "cost",
                       "misfit", "regulariz.", "gradient", "CG", "length", "H", "seconds", iterate, seconds);
  }
  return fmt::format("{} {:>4} {:>8.2g} {:>4} {:>7.1f}\n", iterate, step.cg_iterations, step.step_length,
                     step.hessian == HessianKind::full ? "full" : "GN", seconds);
}

std::string stage_report(const StageSummary& stage) {
  const char* start =
      std::array{"", ", from its checkpoint,", ", from its stored result,"}.at(static_cast<std::size_t>(stage.start));
  std::string text = fmt::format("{}{} took {}", stage.name, start, format_duration(stage.seconds));
  if (stage.counts.fine_solves > 0) text += " for " + count_of(stage.counts.fine_solves, "PDE solve");
  if (stage.output_seconds >= 0.005) text += ", and its files " + format_duration(stage.output_seconds);
  text += "; peak memory " + format_bytes(stage.peak_memory_bytes);
  if (stage.peak_device_bytes > 0) text += ", and " + format_bytes(stage.peak_device_bytes) + " on the device";
  return text + "\n";
}

std::string closing_report(const Summary& summary, const std::string& folder) {
  std::string text = "\n";
  if (summary.map) text += map_report(*summary.map);
  text += fit_report(summary.problem);
  if (summary.laplace) text += laplace_report(*summary.laplace);
  if (summary.posterior) text += posterior_report(*summary.posterior);
  text += probes_report(summary, false) + probes_report(summary, true);
  text += predictions_report(summary.predictions);
  if (summary.mcmc) text += mcmc_report(*summary.mcmc);
  text += row("device", placement_text(summary.hardware));
  if (!summary.warnings.empty()) text += row("warnings", fmt::format("{}, shown above", summary.warnings.size()));
  return text + row("time", format_duration(summary.seconds)) +
         row("results", fmt::format("in {}: summary.json, {}", folder, fmt::join(summary.files, ", ")));
}

std::string verification_report(const DerivativeCheck& check) {
  std::string text;
  const auto add = [&](std::string_view name, double value) {
    text += fmt::format("{:<23} {:>19.12e}\n", name, value);
  };
  add("cost", check.cost);
  add("misfit", check.misfit);
  add("regularization", check.regularization);
  add("gradient norm", check.gradient_norm);
  add("slope", check.slope);
  add("curvature", check.curvature);
  add("Gauss-Newton curvature", check.gauss_newton_curvature);
  text += fmt::format("\ncentral differences\n{:>9} {:>19} {:>9} {:>19} {:>9}\n", "step", "slope", "error", "curvature",
                      "error");
  for (const FiniteDifference& line : check.differences) {
    text += fmt::format("{:>9.2e} {:>19.12e} {:>9.2e} {:>19.12e} {:>9.2e}\n", line.step, line.slope, line.slope_error,
                        line.curvature, line.curvature_error);
  }
  return text + fmt::format("\n{}: the smallest errors are {:.2e} and {:.2e}, and the tolerance is {:.0e}\n",
                            check.passed() ? "passed" : "FAILED", check.slope_error, check.curvature_error,
                            DerivativeCheck::tolerance);
}

}  // namespace infem
