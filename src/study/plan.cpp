#include "study/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/host_limits.hpp"
#include "infem/errors.hpp"
#include "inference/coarse_hessian.hpp"
#include "inference/conjugate_directions.hpp"
#include "inference/optimisers/quadratic_model.hpp"
#include "inference/posterior/sensor_fit.hpp"
#include "inference/predictions/forecasts.hpp"
#include "model/coarse_description.hpp"
#include "study/chains/sampling.hpp"
#include "study/format_bytes.hpp"
#include "study/output/result_files.hpp"

namespace infem {
namespace {

/// Beyond this part of the budget, the estimate's own error could decide whether a stage fits.
constexpr double safe_fraction = 0.9;

double reading_count(const ProblemFile& file) {
  double count = 0;
  for (const SensorSet& set : file.model.sensors) count += static_cast<double>(set.reading_count());
  return count;
}

bool has_gaussian_priors(const ProblemFile& file) {
  return std::ranges::all_of(file.model.parameters, &ParameterDescription::has_gaussian_prior);
}

/// Those that the MAP stage will try first, finest first. The ranks only limit levels that are too small to count.
std::vector<ModelDescription> planned_levels(const ProblemFile& file) {
  std::vector<ModelDescription> levels;
  while (file.map->uses_coarse_levels() && has_gaussian_priors(file)) {
    std::vector<ModelDescription> next = coarser_descriptions(levels.empty() ? file.model : levels.back(), 1);
    if (next.empty()) break;
    levels.push_back(std::move(next.front()));
  }
  return levels;
}

/// In proportion to the unknowns of the parameters.
double parameter_cells(const ModelDescription& model) {
  double cells = 1;
  for (const ParameterDescription& parameter : model.parameters) {
    if (parameter.regions || parameter.faces) continue;
    cells += parameter.components * std::ldexp(model.mesh.cell_count(), -model.mesh.dimension * parameter.coarsen);
  }
  return cells;
}

/// CG keeps three vectors for each iteration. How many it takes depends on how much the data say, which only solving
/// shows: it grows from step to step, up to about a fifth of the number of data, unless a coarse level preconditions
/// it.
double newton_vectors(const ProblemFile& file, const std::vector<ModelDescription>& levels, double parameter_dofs) {
  constexpr double growth_per_step = 4, others = 18;
  const double usual_iterations = levels.empty() ? 50 : 14, data = reading_count(file);
  const double iterations = std::min({usual_iterations, growth_per_step * file.map->max_iterations, 5 + data / 5});
  const double fine =
      std::min(ConjugateDirections::vectors_each * iterations + others, map_vector_count(parameter_dofs));
  if (file.map->method == MapMethod::lbfgs) {
    const double pairs = std::min<double>(file.map->max_iterations, static_cast<double>(kept_pairs(parameter_dofs)));
    return others + (has_gaussian_priors(file) ? 3 : 6) * std::min(pairs, 100.0);
  }
  // A prior's matrix on the free unknowns, with its levels or factors, takes about as much as so many vectors.
  if (!has_gaussian_priors(file)) return fine + (file.model.mesh.dimension == 2 ? 100 : 250);
  if (levels.empty()) return fine;
  // The preconditioner is mostly made on the second level, if there is one, from a basis of three times its size.
  const double share =
      parameter_cells(levels[std::min<std::size_t>(1, levels.size() - 1)]) / parameter_cells(file.model);
  const double kept = share * std::min<double>(data, CoarseHessian::max_actions);
  return std::max(fine + kept, others + 3 * kept);
}

/// Lanczos mostly converges before its basis is full, in a little over two steps for each pair.
double lanczos_vectors(const EigenOptions& options, double data, double parameter_dofs) {
  const double most = eigen_vector_count(options, parameter_dofs);
  const double sensitivities = uses_sensitivities(options, data, parameter_dofs) ? data : 0;
  return sensitivities + (options.rank ? std::min(most, 5.5 * *options.rank + 30) : most);
}

/// By threshold, a guess.
double kept_pairs(const EigenOptions& options, double data, double parameter_dofs) {
  return std::min(parameter_dofs, options.rank ? *options.rank : std::min(data, 100.0));
}

/// Of how each vector of the basis moves each reading, and a copy for the eigenvectors.
double response_bytes(const LaplaceRequest& laplace, double data, double parameter_dofs) {
  const double responses = 3 * data * kept_pairs(laplace.eigen, data, parameter_dofs);
  return laplace.eigen.keeps_responses ? sizeof(double) * std::min(responses, LinearizedSensors::default_most_responses)
                                       : 0;
}

/// How many scalar fields a value of the parameters has in the files, and a solution with its derived fields.
int parameter_fields(const ProblemFile& file) {
  int count = 0;
  for (const ParameterDescription& parameter : file.model.parameters)
    count += parameter.is_constant() ? 0 : parameter.components;
  return count;
}

int solution_fields(const ProblemFile& file) {
  int count = parameter_fields(file);
  for (const StateDescription& state : file.model.pde.states) count += state.components;
  for (const auto& [name, value] : file.output.fields) count += static_cast<int>(value.components.size());
  return count;
}

double probe_vectors(const ProblemFile& file) {
  std::size_t count = 0;
  for (const ParameterDescription& parameter : file.model.parameters) {
    count +=
        parameter.components * (parameter.regions ? parameter.regions->names.size() : file.output.probes.points.size());
  }
  return static_cast<double>(count);
}

/// Of a model that is spread over a group of `ranks`.
MemoryModel model_on_every_rank(const ModelDescription& description, const Placement& placement,
                                const Communicator& communicator, int ranks) {
  std::optional<MemoryModel> model;
  communicator.agree_on_errors([&] { model.emplace(description, placement, ranks, communicator.rank() % ranks == 0); });
  return std::move(model).value();
}

}  // namespace

double vectors_of_worker(const ProblemFile& file, double parameter_dofs) {
  constexpr double of_a_step = 16, usual_pairs = 100;
  double pairs = std::min({usual_pairs, reading_count(file), parameter_dofs});
  if (file.laplace && file.laplace->eigen.rank) pairs = std::min<double>(*file.laplace->eigen.rank, parameter_dofs);
  if (!file.laplace && file.mcmc && !file.mcmc->needs_laplace()) pairs = 0;
  return 2 * pairs + probe_vectors(file) + of_a_step;
}

std::vector<StageRequest> stages_of_run(const ProblemFile& file, double parameter_dofs) {
  const bool synthetic = std::holds_alternative<SyntheticData>(file.data);
  const double kept = probe_vectors(file) + (synthetic ? 1 : 0);
  int plotted = parameter_fields(file);
  std::vector<StageRequest> stages;
  const auto add = [&](const char* name, int linearizations, double vectors, int fields) {
    stages.push_back({name, {linearizations, kept + vectors, plot_memory_bytes(file, plotted += fields)}});
  };
  const int both_fields = solution_fields(file);
  if (synthetic) add(stage::synthetic_data, 1, 1, both_fields);
  if (file.map) {
    const std::vector<ModelDescription> levels = planned_levels(file);
    add(stage::map, 2, newton_vectors(file, levels, parameter_dofs), both_fields);
    stages.back().splits_into_groups = file.model.experiment_count() > 1;
    for (const ModelDescription& level : levels) stages.back().coarse_share += relative_cost(level, file.model);
  }
  double eigenvectors = 0;  // with their products with R
  if (const auto& laplace = file.laplace) {
    const double basis = lanczos_vectors(laplace->eigen, reading_count(file), parameter_dofs);
    add(stage::eigenpairs, 1, basis, 0);
    stages.back().workload.output_bytes += response_bytes(*laplace, reading_count(file), parameter_dofs);
    stages.back().splits_into_groups = true;
    const AnswersRequest& answers = laplace->answers;
    const int written = laplace->samples + answers.eigenvector_fields + (answers.interval_fields ? 2 : 0);
    add(stage::posterior, 0, basis + written, (2 + written) * parameter_fields(file));
    stages.back().splits_into_groups = true;
    eigenvectors = 2 * kept_pairs(laplace->eigen, reading_count(file), parameter_dofs);
    if (answers.check_samples > 0) {
      constexpr double vectors_of_draws = 16;
      add(stage::gaussian_check, 2, eigenvectors + vectors_of_draws, 0);
      stages.back().splits_into_groups = true;
    }
  }
  if (const auto& predict = file.predict; predict && predict->has_forecasts()) {
    const int count = static_cast<int>(predict->names.size()), gradients = predict->gradient_fields ? count : 0;
    add(stage::predictions, 2,
        eigenvectors + gradients + forecast_vector_count(predict->options, count, parameter_dofs),
        gradients * parameter_fields(file));
    stages.back().splits_into_groups = true;
  }
  if (const auto& mcmc = file.mcmc) {
    if (!file.laplace && mcmc->needs_laplace()) {
      add(stage::eigenpairs, 1, lanczos_vectors(eigen_options_of_chains(), reading_count(file), parameter_dofs), 0);
      stages.back().splits_into_groups = true;
    }
    // The worker's eigenvectors are made from a copy, and a checkpoint copies the state of each chain.
    constexpr double with_copy = 1.5, of_a_chain = 8;
    add(stage::mcmc, file.predict ? 3 : 2,
        with_copy * vectors_of_worker(file, parameter_dofs) + of_a_chain * mcmc->chains, 2 * parameter_fields(file));
    stages.back().splits_into_groups = true;
    if (!mcmc->delayed_acceptance) return stages;
    const auto levels = coarser_descriptions(file.model, 1, LevelChoice::next_of_any_size);
    stages.back().coarse_share = relative_cost(levels.front(), file.model);
  }
  if (stages.empty()) add(stage::setup, 0, 0, 0);
  return stages;
}

std::vector<StageRequest> stages_of_forward(const ProblemFile& file, double /*parameter_dofs*/) {
  return {{stage::forward, {1, 3, plot_memory_bytes(file, solution_fields(file))}}};
}

std::vector<StageRequest> stages_of_verify(const ProblemFile& /*file*/, double /*parameter_dofs*/) {
  return {{stage::verify, {.linearizations = 2, .parameter_vectors = 12}}};
}

Planner::Planner(const ModelDescription& description, const Placement& placement, Communicator communicator, int groups,
                 double program_bytes)
    : communicator_(std::move(communicator)),
      placement_(placement),
      model_(model_on_every_rank(description, placement, communicator_, communicator_.size())),
      dimension_(description.mesh.dimension),
      program_bytes_(program_bytes) {
  if (groups > 1)
    group_model_ = model_on_every_rank(description, placement, communicator_, communicator_.size() / groups);
  if (const auto device = placement.accelerator()) {
    budget_ = communicator_.min(static_cast<double>(device->budget_bytes()));
  }
}

StagePlan Planner::plan(const StageRequest& stage) const {
  const auto estimate = [&](const Workload& workload) {
    MemoryEstimate memory = model_.estimate(workload);
    if (stage.splits_into_groups && group_model_) {
      constexpr double vectors_of_a_share = 16;
      const MemoryEstimate copy = group_model_->estimate({.linearizations = workload.linearizations,
                                                          .parameter_vectors = vectors_of_a_share,
                                                          .recomputes = workload.recomputes});
      memory.items.push_back({"the group's model", copy.host_bytes(), copy.device_bytes()});
    }
    if (stage.coarse_share == 0) return memory;
    // Their linearizations take the room of the second fine one, which does not yet exist.
    const MemoryEstimate bare = model_.estimate({.linearizations = 0});
    memory.items.push_back(
        {"coarse levels", stage.coarse_share * bare.host_bytes(), stage.coarse_share * bare.device_bytes()});
    return memory;
  };
  StagePlan plan{.name = stage.name, .memory = estimate(stage.workload)};
  if (budget_ && plan.memory.device_bytes() > safe_fraction * *budget_) {
    Workload leaner = stage.workload;
    leaner.recomputes = true;
    if (MemoryEstimate memory = estimate(leaner); memory.device_bytes() < plan.memory.device_bytes()) {
      plan.recomputes = true;
      plan.memory = std::move(memory);
    }
  }
  // Code is read in as it runs, and a device's compiler runs in this process.
  const double code_bytes = budget_ ? 30e6 : 3e6;
  plan.memory.items.insert(plan.memory.items.begin(), {"program", program_bytes_ + code_bytes, 0});
  return plan;
}

std::string Planner::device_remedies(const StagePlan& stage) const {
  std::string remedies = "raise --device-memory if it is set, or use more cards";
  if (stage.name == stage::eigenpairs || stage.name == stage::posterior) {
    remedies += group_model_ ? ", fewer --groups, a lower laplace.rank" : ", a lower laplace.rank";
  }
  if (placement_.kernels == placement_.solves) remedies += ", --solves cpu";
  return remedies + " or a coarser mesh";
}

std::string Planner::device_shortage(const StagePlan& stage) const {
  const double needed = stage.memory.device_bytes();
  if (!budget_ || needed <= *budget_) return {};
  return fmt::format(
      "the problem does not fit in the device's memory: the stage {} needs an estimated {}{}{}, and the budget is {}; "
      "{}",
      stage.name, format_bytes(needed), communicator_.size() > 1 ? " for each rank" : "",
      stage.recomputes ? " even with recomputed coefficients" : "", format_bytes(*budget_), device_remedies(stage));
}

std::string Planner::device_warning(const StagePlan& stage) const {
  const double needed = stage.memory.device_bytes();
  if (!budget_ || needed <= safe_fraction * *budget_ || needed > *budget_) return {};
  return fmt::format("the stage {} needs an estimated {} of the device's budget of {}; if that runs out, {}",
                     stage.name, format_bytes(needed), format_bytes(*budget_), device_remedies(stage));
}

std::string Planner::host_shortage(const StagePlan& stage, double built_bytes) const {
  const double own = stage.memory.host_bytes();
  const Communicator node = communicator_.node();
  const double of_node = node.sum(own), taken_on_node = node.sum(program_bytes_ + built_bytes);
  const auto require_room = [&](double needed, double taken, const char* where, std::optional<MemoryLimit> limit) {
    if (!limit || needed <= taken + limit->bytes) return;
    throw ResourceError(fmt::format(
        "the problem does not fit in memory: its {:.3g} state and {:.3g} parameter unknowns need an estimated {}{}, "
        "and {} allows {}. Use {}a coarser mesh, a lower order, a lower laplace.rank or fewer probes, or more memory "
        "or "
        "nodes",
        model_.state_dofs(), model_.parameter_dofs(), format_bytes(needed), communicator_.size() > 1 ? where : "",
        limit->source, format_bytes(taken + limit->bytes), group_model_ ? "fewer --groups, " : ""));
  };
  if (model_.is_direct() && model_.state_dofs() > model_.most_direct_unknowns()) {
    return fmt::format(
        "the direct solver takes at most {:.0f} unknowns in {}D, and the PDE has {:.0f}; set solver.kind = \"auto\"",
        model_.most_direct_unknowns(), dimension_, model_.state_dofs());
  }
  try {
    communicator_.agree_on_errors([&] {
      require_room(of_node, taken_on_node, " on one node", shared_memory_limit());
      require_room(own, program_bytes_ + built_bytes, " for a rank", process_memory_limit());
    });
  } catch (const ResourceError& error) {
    return error.what();
  }
  return {};
}

}  // namespace infem
