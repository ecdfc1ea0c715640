// The derivatives of the residual. The solution of the state is in pde_solve.cpp.

#include "model/pde.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "form/time_derivative.hpp"
#include "model/state/residual_terms.hpp"
#include "model/time/schemes.hpp"

namespace infem {
namespace {

using form::Expr;

Variables make_variables(const PdeDescription& description, const StateSpace& states, const ModelMesh& mesh,
                         const ParameterSpace& parameters) {
  Variables variables{{mesh.geometry(), {}, description.is_explicit() ? description.states.front().order : 0}, {}, {}};
  for (const auto& field : states.fields()) {
    variables.add(variables.states.emplace_back(field->name()), field->carrier());
    for (int level = 1; level <= description.history(); ++level) {
      variables.add(variables.earlier.emplace_back(form::level_name(field->name(), level)), field->carrier());
    }
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    variables.add(variables.parameters.emplace_back(parameters[i].description().name), parameters[i].carrier());
  }
  return variables;
}

std::string adjoint_increment_name(const std::string& name) { return increment_name(adjoint_name(name)); }

/// The residual with each state's `multiplier` for its test function.
Expr tested_by(Expr density, const Variables& variables, const Alias& multiplier) {
  for (const std::string& state : variables.states) {
    density = form::rename_field(density, form::test_name(state), multiplier(state));
  }
  return density;
}

Expr lagrangian_increment(const Expr& density, const Variables& variables) {
  return along_increments(tested_by(density, variables, adjoint_name), variables.all());
}

Terms moved_along(const Terms& terms, const std::vector<std::string>& fields) {
  return terms.derived([&](const Expr& density) { return along_increments(density, fields); });
}

bool is_affine_in(const Terms& terms, const std::vector<std::string>& fields) {
  return std::ranges::all_of(terms.densities(), [&](const Expr& density) {
    return form::is_affine_in(form::as_one_field(density, fields, "(states)"), "(states)");
  });
}

auto jacobian_maker(const PdeDescription& description) {
  if (description.is_explicit()) return make_diagonal_jacobian;
  return description.is_system() ? make_system_jacobian : make_matrix_free_jacobian;
}

}  // namespace

bool PdeDescription::is_system() const {
  const auto has_sides = [](const BoundaryDensity& term) {
    return std::ranges::any_of(form::symbols({&term.residual.expression, 1}),
                               [](const form::Symbol& symbol) { return symbol.side != form::Symbol::Side::none; });
  };
  return states.size() > 1 || states.front().family != Family::h1 || states.front().mean ||
         std::ranges::any_of(boundary, has_sides);
}

Pde::Pde(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
         const SolverPlan::Options& solver, Reporter& reporter)
    : Pde(OneStep{one_step_of(description)}, mesh, parameters, solver, reporter) {}

Pde::Pde(const OneStep& step, const ModelMesh& mesh, const ParameterSpace& parameters,
         const SolverPlan::Options& solver, Reporter& reporter)
    : mesh_(mesh),
      reporter_(reporter),
      origin_(step.description.residual.origin),
      continuation_(step.description.continuation),
      states_(step.description.states, mesh),
      variables_(make_variables(step.description, states_, mesh, parameters)),
      terms_(residual_terms(step.description, mesh, parameters, variables_, reporter)),
      jacobian_terms_(moved_along(terms_, variables_.states)),
      dirichlet_(step.description, mesh, states_, parameters, variables_, reporter),
      linear_(is_affine_in(terms_, variables_.states)),
      residual_(terms_, variables_, states_),
      increment_load_(
          moved_along(terms_, dirichlet_.moving().hold_parameters() ? variables_.all() : variables_.inputs()),
          variables_, states_),
      gradient_(terms_.derived([&](const Expr& term) { return tested_by(term, variables_, adjoint_name); }),
                variables_.spaces, variables_.inputs()),
      second_order_load_(terms_.derived([&](const Expr& term) { return lagrangian_increment(term, variables_); }),
                         variables_.spaces, variables_.states),
      hessian_action_(terms_.derived([&](const Expr& term) {
        return lagrangian_increment(term, variables_) + tested_by(term, variables_, adjoint_increment_name);
      }),
                      variables_.spaces, variables_.inputs()),
      jacobian_(
          jacobian_maker(step.description)({jacobian_terms_, variables_, states_, dirichlet_, reporter}, solver)) {}

bool Pde::is_linear() const {
  std::vector<std::string> states = variables_.states;
  states.insert(states.end(), variables_.earlier.begin(), variables_.earlier.end());
  return linear_ && (variables_.earlier.empty() || is_affine_in(terms_, states));
}

std::shared_ptr<const OperatorSolver> Pde::jacobian_at(const FieldValues& at) const {
  return jacobian_->at(at, {.recompute = recompute_});
}

Vector Pde::residual(const FieldValues& at, const Vector& state) const {
  return residual_.evaluate(states_.carriers(state).added_to(at));
}

Vector Pde::free_part(Vector load) const {
  dirichlet_.set_zero(load);
  return load;
}

Vector Pde::product(const FieldValues& at, const Vector& x, bool is_transposed) const {
  std::optional<StateLoad>& load = products_[is_transposed ? 1 : 0];
  if (!load)
    load.emplace(is_transposed ? transposed(jacobian_terms_, variables_) : jacobian_terms_, variables_, states_);
  return load->evaluate(states_.carriers(x).added_to(at, increment_name));
}

std::vector<Vector> Pde::solve_increments(const OperatorSolver& jacobian, std::vector<FieldValues> ats,
                                          double tolerance) const {
  const MovingEntries& moving = dirichlet_.moving();
  std::vector<Vector> fixed(ats.size());
  std::vector<Carriers> held;
  for (std::size_t i = 0; i < ats.size() && moving.hold_parameters(); ++i) {
    fixed[i] = moving.increment(ats[i]);
    held.emplace_back(states_.carriers(fixed[i])).bind(ats[i], increment_name);
  }
  std::vector<Vector> loads = increment_load_.evaluate_each(ats);
  for (Vector& load : loads) dirichlet_.set_zero(load);
  std::vector<Vector> increments = jacobian.solve(loads, {.tolerance = tolerance});
  for (std::size_t i = 0; i < ats.size(); ++i) {
    increments[i].scale(-1);
    if (moving.hold_parameters()) increments[i].add(1, fixed[i]);
  }
  return increments;
}

std::vector<Adjoint> Pde::solve_adjoints(const OperatorSolver& jacobian, const FieldValues& at,
                                         std::vector<Vector> loads, SolveOptions options) const {
  const MovingEntries& moving = dirichlet_.moving();
  std::vector<Adjoint> adjoints;
  for (Vector& load : loads) {
    adjoints.push_back({{}, moving.hold_parameters() ? moving.reactions(load) : Reactions()});
    load.scale(-1);
    dirichlet_.set_zero(load);
  }
  options.transposed = true;
  std::vector<Vector> solutions = jacobian.solve(loads, options);
  for (auto solution = solutions.begin(); auto& [values, reactions] : adjoints) {
    values = std::move(*solution++);
    if (!moving.hold_parameters()) continue;
    const Reactions through_pde = moving.reactions(product(at, values, true));
    for (std::size_t i = 0; i < through_pde.size(); ++i) {
      std::ranges::transform(reactions[i], through_pde[i], reactions[i].begin(), std::plus());
    }
  }
  return adjoints;
}

std::vector<Carriers> Pde::bind(std::span<const Adjoint* const> adjoints, std::span<FieldValues> ats) const {
  std::vector<Carriers> held;
  for (std::size_t i = 0; i < ats.size(); ++i) {
    if (i == 0 || adjoints[i] != adjoints[i - 1]) held.push_back(states_.carriers(adjoints[i]->values));
    held.back().bind(ats[i], adjoint_name);
  }
  return held;
}

void Pde::add_gradients(std::span<Loads> loads, std::vector<FieldValues> ats, std::span<const Adjoint> adjoints) const {
  std::vector<Carriers> held;
  for (std::size_t i = 0; i < ats.size(); ++i) {
    held.emplace_back(states_.carriers(adjoints[i].values)).bind(ats[i], adjoint_name);
  }
  gradient_.add_to_each(loads, ats);
  for (std::size_t i = 0; i < ats.size(); ++i)
    dirichlet_.moving().add_transpose(loads[i], ats[i], adjoints[i].reactions);
}

void Pde::add_second_order_loads(std::span<Loads> loads, std::vector<FieldValues> ats,
                                 std::span<const Adjoint* const> adjoints) const {
  const std::vector<Carriers> held = bind(adjoints, ats);
  second_order_load_.add_to_each(loads, ats);
}

void Pde::add_hessian_actions(std::span<Loads> loads, std::vector<FieldValues> ats,
                              std::span<const Adjoint* const> adjoints, std::span<const Adjoint> increments) const {
  std::vector<Carriers> held = bind(adjoints, ats);
  for (std::size_t i = 0; i < ats.size(); ++i) {
    held.emplace_back(states_.carriers(increments[i].values)).bind(ats[i], adjoint_increment_name);
  }
  hessian_action_.add_to_each(loads, ats);
  for (std::size_t i = 0; i < ats.size(); ++i) {
    dirichlet_.moving().add_transpose(loads[i], ats[i], increments[i].reactions);
    dirichlet_.moving().add_curvature(loads[i], ats[i], adjoints[i]->reactions);
  }
}

}  // namespace infem
