#include "model/discretization.hpp"

#include <fmt/format.h>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

std::shared_ptr<const ParameterSpace> make_parameters(const ModelDescription& description, const ModelMesh& mesh,
                                                      const std::shared_ptr<Device>& solves, Reporter& reporter) {
  const SolverKind kind = description.solver == SolverKind::direct ? SolverKind::automatic : description.solver;
  return std::make_shared<ParameterSpace>(description.parameters, mesh, SolverPlan::Options{kind, solves, {}},
                                          reporter);
}

/// The boundary values, the initial states, and what the sensors read.
std::vector<form::Expr> values_in(const ModelDescription& description) {
  std::vector<form::Expr> all;
  const auto add = [&](const FieldValue& value) { std::ranges::copy(value.components, std::back_inserter(all)); };
  for (const DirichletCondition& term : description.pde.dirichlet) add(term.value);
  for (const StateDescription& state : description.pde.states) {
    add(state.initial.value_or(FieldValue()));
    add(state.initial_rate.value_or(FieldValue()));
  }
  for (const SensorSet& set : description.sensors) add(set.observed);
  return all;
}

void warn_of_unused_parameters(const ModelDescription& description, Reporter& reporter) {
  std::vector<form::Expr> all = values_in(description);
  std::ranges::copy(densities_of(description.pde), std::back_inserter(all));
  const std::vector<form::Symbol> used = form::symbols(all);
  for (const ParameterDescription& parameter : description.parameters) {
    if (std::ranges::find(used, parameter.name, &form::Symbol::name) != used.end()) continue;
    reporter.warning(fmt::format("{}: no residual holds the parameter {}, so the data say nothing about it",
                                 description.pde.residual.origin, parameter.name));
  }
}

bool reads_affinely(const ModelDescription& description, const Pde& pde) {
  const auto is_affine = [fields = pde.variables().all()](const form::Expr& expression) {
    return form::is_affine_in(form::as_one_field(expression, fields, "(unknowns)"), "(unknowns)");
  };
  return std::ranges::all_of(pde.terms().densities(), is_affine) &&
         std::ranges::all_of(values_in(description), is_affine);
}

}  // namespace

Discretization::Discretization(const ModelDescription& description, const std::shared_ptr<const ModelMesh>& level,
                               const std::shared_ptr<Device>& solves, Reporter& reporter, const Discretization* twin)
    : survey(std::make_shared<Survey>(
          description, level,
          twin != nullptr ? twin->survey->parameters : make_parameters(description, *level, solves, reporter), solves,
          reporter)),
      sensors(description, *mesh, parameters, pde.variables(), reporter),
      prior(twin != nullptr ? twin->prior : make_joint_prior(parameters, reporter)),
      misfit(description.misfit),
      is_affine(reads_affinely(description, pde)) {
  warn_of_unused_parameters(description, reporter);
}

Discretization::Discretization(const ModelDescription& description, const Discretization& original, Reporter& reporter)
    : survey(original.survey),
      sensors(description, *mesh, parameters, pde.variables(), reporter),
      prior(original.prior),
      misfit(description.misfit),
      is_affine(reads_affinely(description, pde)) {}

}  // namespace infem
