#include "model/survey/survey.hpp"

#include "model/inverse_problem.hpp"

namespace infem {
namespace {

double unknowns_on_a_rank(const Layout& layout) {
  return static_cast<double>(layout.map().global_size()) / layout.communicator().size();
}

}  // namespace

Survey::Survey(const ModelDescription& description, std::shared_ptr<const ModelMesh> level,
               std::shared_ptr<const ParameterSpace> parameter_space, const std::shared_ptr<Device>& solves,
               Reporter& reporter)
    : mesh(std::move(level)),
      parameters(std::move(parameter_space)),
      time(description.pde.time),
      experiments(description.experiments),
      pde(description.pde, *mesh, *parameters,
          {solver_of_survey(description, solves == cpu_device(), mesh->mesh().communicator.size()), solves, "the PDE"},
          reporter),
      initial(description.pde, *mesh, *parameters, pde),
      sharing(OperatorSharing::of(description)),
      storage(Storage::of(description, unknowns_on_a_rank(*pde.state_space().layout()))),
      has_own_first_guess(
          !time || description.pde.continuation ||
          std::ranges::any_of(description.pde.states,
                              [](const StateDescription& state) { return state.initial_guess.has_value(); })),
      loosest_tolerance(description.solver_tolerance) {
  if (experiments.empty()) experiments.emplace_back();
  if (time && description.pde.is_explicit()) stable_step.emplace(*time, pde);
}

// The errors of the steps add up.
double Survey::step_tolerance(double tolerance) const {
  tolerance = std::min(tolerance, loosest_tolerance);
  return std::min(tolerance, std::max(full_accuracy, tolerance / steps()));
}

std::vector<std::vector<int>> Survey::cohorts(const std::vector<bool>& needed) const {
  std::vector<std::vector<int>> all;
  std::map<std::pair<int, bool>, std::size_t> open;
  for (int experiment = 0; experiment < std::ssize(experiments); ++experiment) {
    const std::pair key(sharing.classes[experiment], static_cast<bool>(needed[experiment]));
    if (!open.contains(key) || all[open[key]].size() == widest_cohort) {
      open[key] = all.size();
      all.emplace_back();
    }
    all[open[key]].push_back(experiment);
  }
  return all;
}

std::shared_ptr<SolverCache> Survey::solvers(const Storage& room) const {
  const auto make = [&](const Storage& given) {
    return std::make_shared<SolverCache>(given.keeps_solvers || !sharing.differs_at_each_step);
  };
  if (sharing.differs_by_parameter) return make(room);
  if (!common_solvers_) common_solvers_ = make(storage);
  return common_solvers_;
}

void Survey::recompute_coefficients(bool recompute) const {
  if (recompute != pde.recomputes_coefficients() && common_solvers_) common_solvers_->clear();
  pde.recompute_coefficients(recompute);
}

}  // namespace infem
