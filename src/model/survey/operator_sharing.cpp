#include "model/survey/operator_sharing.hpp"

#include <map>
#include <set>

#include "form/calculus.hpp"
#include "form/time_derivative.hpp"
#include "model/mesh_size.hpp"
#include "model/time/schemes.hpp"
#include "model/variables.hpp"

namespace infem {
namespace {

std::set<std::string> names_in_jacobian(const PdeDescription& pde) {
  std::vector<std::string> states;
  std::ranges::transform(pde.states, std::back_inserter(states), &StateDescription::name);
  std::vector<form::Expr> densities = densities_of(one_step_of(pde));
  for (form::Expr& density : densities) density = along_increments(density, states);
  std::set<std::string> names;
  for (const form::Symbol& symbol : form::symbols(densities)) {
    const auto earlier = form::split_level(symbol.name);
    names.insert(earlier ? earlier->field : symbol.name);
  }
  return names;
}

}  // namespace

std::vector<form::Expr> densities_of(const PdeDescription& pde) {
  std::vector<form::Expr> all = {pde.residual.expression};
  for (const BoundaryDensity& term : pde.boundary) all.push_back(term.residual.expression);
  for (const PointSources& term : pde.sources) all.push_back(term.residual.expression);
  return all;
}

OperatorSharing OperatorSharing::of(const ModelDescription& model) {
  const std::set<std::string> held = names_in_jacobian(model.pde);
  const auto is_held = [&](const FieldDescription& field) { return held.contains(field.name); };
  const bool holds_state = std::ranges::any_of(model.pde.states, is_held);
  OperatorSharing sharing{std::vector<int>(model.experiment_count()), held.contains(first_step_name),
                          model.pde.time && (holds_state || held.contains(form::time_name)),
                          holds_state || std::ranges::any_of(model.parameters, is_held)};
  std::map<std::vector<double>, int> seen;
  for (std::size_t i = 0; i < model.experiments.size(); ++i) {
    std::vector<double> key;
    for (const auto& [name, value] : model.experiments[i].constants) {
      if (holds_state || held.contains(name)) key.push_back(value);
    }
    sharing.classes[i] = seen.emplace(key, seen.size()).first->second;
  }
  return sharing;
}

SolverKind solver_of_survey(const ModelDescription& model, bool solves_on_cpu, int ranks) {
  constexpr int most_ranks = 4;  // only the first one factorises
  const std::optional<TimeDescription>& time = model.pde.time;
  if (model.solver != SolverKind::automatic || !solves_on_cpu || ranks > most_ranks ||
      (!time && model.experiments.empty())) {
    return model.solver;
  }
  const OperatorSharing sharing = OperatorSharing::of(model);
  const double uses = static_cast<double>(model.experiment_count()) / sharing.class_count() *
                      (time && !sharing.differs_at_each_step ? time->steps : 1);
  double unknowns = 0;
  for (const StateDescription& state : model.pde.states) unknowns += unknown_count(model.mesh, state);
  constexpr double fewest_uses = 8;
  const bool is_small = unknowns <= (model.mesh.dimension == 2 ? 100'000 : 5'000);
  return uses >= fewest_uses && is_small ? SolverKind::direct : SolverKind::automatic;
}

}  // namespace infem
