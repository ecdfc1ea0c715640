#include "model/pde_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "form/time_derivative.hpp"
#include "model/coarse_levels.hpp"
#include "model/reduced_problem.hpp"

namespace infem {

PdeModel::PdeModel(const ModelDescription& description, const Communicator& communicator, const Placement& placement,
                   Reporter& reporter)
    : description_(std::make_shared<ModelDescription>(description)),
      placement_(placement),
      reporter_(&reporter),
      parts_(std::make_shared<Discretization>(
          description,
          std::make_shared<ModelMesh>(description.mesh.make(communicator), placement.kernels, description.mesh,
                                      description.known, description.pde.states),
          placement.solves, reporter)) {}

PdeModel PdeModel::copy_on(const Communicator& communicator, Reporter& reporter) const {
  return {*description_, communicator, placement_, reporter};
}

PdeModel PdeModel::with_sensors(std::vector<SensorSet> sets, std::shared_ptr<const TracedMisfit> misfit) const {
  auto description = std::make_shared<ModelDescription>(*description_);
  description->sensors = std::move(sets);
  description->misfit = std::move(misfit);
  PdeModel twin = *this;
  twin.parts_ = std::make_shared<Discretization>(*description, *parts_, *reporter_);
  twin.description_ = std::move(description);
  return twin;
}

std::int64_t PdeModel::state_dofs() const {
  const std::vector<std::int64_t> dofs = dofs_of_states();
  return std::reduce(dofs.begin(), dofs.end());
}

std::vector<std::int64_t> PdeModel::dofs_of_states() const {
  std::vector<std::int64_t> dofs(description_->pde.states.size());
  for (std::size_t i = 0; i < dofs.size(); ++i) dofs[i] = parts_->pde.state_space()[i].layout()->map().global_size();
  return dofs;
}

std::vector<std::int64_t> PdeModel::parameter_dofs() const {
  std::vector<std::int64_t> dofs(parts_->parameters.size());
  for (std::size_t i = 0; i < dofs.size(); ++i) dofs[i] = parts_->parameters[i].layout()->map().global_size();
  return dofs;
}

bool PdeModel::is_linear() const { return parts_->pde.is_linear(); }
bool PdeModel::is_symmetric() const { return parts_->pde.is_symmetric(); }
int PdeModel::operator_count() const { return parts_->survey->sharing.class_count(); }
std::string PdeModel::solver_description() const { return parts_->pde.solver_plan().description(); }
std::string PdeModel::solves_backend() const { return parts_->pde.solver_plan().device()->backend(); }
std::int64_t PdeModel::fine_solves() const { return parts_->pde.solver_plan().counters().solves; }
std::int64_t PdeModel::krylov_iterations() const { return parts_->pde.solver_plan().counters().iterations; }
const Prior& PdeModel::prior() const { return *parts_->prior; }

std::optional<int> PdeModel::checkpoint_count() const {
  const int slots = parts_->survey->storage.slots;
  return slots > parts_->survey->steps() ? std::nullopt : std::optional(slots);
}

std::vector<std::uint64_t> PdeModel::parameter_keys() const {
  std::vector<std::uint64_t> keys;
  for (std::size_t i = 0; i < parts_->parameters.size(); ++i) {
    for (const std::uint64_t key : parts_->parameters[i].keys()) keys.push_back(random_key(random_key(0, i), key));
  }
  return keys;
}

Vector PdeModel::interpolate_parameter(const ParameterValue& value) const {
  return parts_->parameters.interpolate(value);
}

Vector PdeModel::mix_parameters(const Vector& taken, const Vector& rest, const std::vector<bool>& is_taken) const {
  return parts_->parameters.join([&](std::size_t i) { return parts_->parameters.part(is_taken[i] ? taken : rest, i); });
}

std::vector<double> PdeModel::parameter_l2_norms(const Vector& parameter) const {
  std::vector<double> norms;
  for (std::size_t i = 0; i < parts_->parameters.size(); ++i) {
    const Vector part = parts_->parameters.part(parameter, i);
    norms.push_back(std::sqrt(dot(part, parts_->parameters[i].mass().multiply(part))));
  }
  return norms;
}

std::vector<Probe> PdeModel::parameter_probes(const PointSet& points) const {
  return make_probes(*parts_->mesh, parts_->parameters, points);
}

void PdeModel::recompute_coefficients(bool recompute) const { parts_->survey->recompute_coefficients(recompute); }

void PdeModel::expect_passing_points(bool expects) const {
  const Survey& survey = *parts_->survey;
  survey.pde.solver_plan().expect_few_solves(expects && !survey.time && survey.experiments.size() == 1);
}

std::shared_ptr<const SurveySolution> PdeModel::solution(const Vector& parameter, bool keeps_steps) const {
  return std::make_shared<SurveySolution>(parts_->survey, parameter,
                                          SurveySolution::Options{.keeps_steps = keeps_steps});
}

std::vector<double> PdeModel::observe(const SurveySolution& solution) const {
  std::vector<double> readings = solution.read(parts_->sensors, true);
  parts_->sensors.require_finite(readings);
  return readings;
}

std::vector<double> PdeModel::predict(const Vector& parameter) const { return observe(*solution(parameter, false)); }

Vector PdeModel::solve_state(const Vector& parameter) const { return solution(parameter, false)->state(); }

std::shared_ptr<const InverseProblem> PdeModel::inverse_problem(const Readings& readings) const {
  return make_reduced_problem(parts_, readings);
}

std::vector<CoarseLevel> PdeModel::coarse_levels(const Readings& readings) const {
  return make_coarse_levels(*description_, parts_, placement_.solves, readings);
}

std::vector<CoarseLevel> PdeModel::next_coarser_level(const Readings& readings) const {
  return make_coarse_levels(*description_, parts_, placement_.solves, readings, LevelChoice::next_of_any_size);
}

const SurveySolution& PdeModel::solution_at(const Linearization& linearization) { return solution_of(linearization); }

const Vector& PdeModel::state_at(const Linearization& linearization) { return solution_of(linearization).state(); }

const std::vector<double>& PdeModel::predicted_at(const Linearization& linearization) {
  return predicted_of(linearization);
}

std::vector<std::vector<double>> PdeModel::predicted_increments(const Linearization& linearization,
                                                                std::span<const Vector> directions, double tolerance) {
  return predicted_increments_of(linearization, directions, tolerance);
}

std::vector<double> PdeModel::predicted_from(const Linearization& linearization) const {
  return solution_of(linearization).read(parts_->sensors, true);
}

void PdeModel::prepare_output(const FieldValue& value) const { static_cast<void>(parts_->mesh->on_carriers(value)); }

Plotter PdeModel::plotter(const std::vector<Point>& grid) const {
  return {parts_->mesh, PlotResolution::of(*description_), grid};
}

HostFields PdeModel::to_host(const Vector& parameter, const Vector* state) const {
  const Variables& variables = parts_->pde.variables();
  const Carriers carriers = parts_->parameters.carriers(parameter);
  FieldValues at;
  carriers.bind(at);
  const Carriers states = state != nullptr ? parts_->pde.state_space().carriers(*state) : Carriers();
  states.bind(at);
  HostFields fields;
  for (const auto& [name, vector] : at) {
    fields[name] =
        std::make_shared<HostField>(variables.spaces.fields.at(name)->shared_space(), vector->to_host_with_ghosts());
  }
  return fields;
}

void PdeModel::add_occasion(HostFields& fields, int experiment, int step) const {
  const Survey& survey = *parts_->survey;
  std::map<std::string, double> constants = survey.experiments.at(experiment).constants;
  if (survey.time) constants[form::time_name] = survey.time->at(step);
  for (const auto& [name, value] : constants) {
    const Geometry::Known* known = survey.mesh->geometry()->known(name);
    if (known == nullptr) continue;
    fields[name] = std::make_shared<HostField>(known->space->shared_space(),
                                               std::vector<double>(known->space->layout()->map().stored(), value));
  }
}

}  // namespace infem
