// The residual's terms and their derivatives. The solution of the state is in pde_solve.cpp.
#include "model/pde.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "infem/errors.hpp"
#include "model/points/locate.hpp"

namespace infem {
namespace {

using form::Expr;

Variables make_variables(const FieldDescription& state, const ModelMesh& mesh, const ParameterSpace& parameters) {
  Variables variables{{mesh.geometry(), {}}, state.name, {}};
  variables.add(state.name, mesh.make_space(state.order, state.components));
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    variables.parameters.push_back(parameters[i].description().name);
    variables.add(variables.parameters.back(), parameters[i].carrier());
  }
  return variables;
}

void require_residual(const Density& density, const Variables& variables) {
  const std::string test = form::test_name(variables.state);
  if (!form::is_linear_in(density.expression, test)) {
    throw InputError(fmt::format("{}: the residual must be linear in {}; every term needs it as a factor, once",
                                 density.origin, test));
  }
  for (const std::string& name : variables.parameters) {
    if (!form::depends_on_field(density.expression, form::test_name(name))) continue;
    throw InputError(fmt::format("{}: only the state has a test function; {} is a parameter", density.origin, name));
  }
}

PointTerm source_term(const PointSources& sources, const ModelMesh& mesh, const std::string& state,
                      Reporter& reporter) {
  if (form::depends_on_field(sources.residual.expression, state)) {
    throw InputError(fmt::format(
        "{}: a term at a point cannot hold the state {}, which has no finite value at a source; spread it over a "
        "small region",
        sources.residual.origin, state));
  }
  const PlacedPoints placed = place_points(mesh.mesh(), sources.places, reporter);
  PointValues own;
  for (const auto& [name, values] : sources.constants) {
    std::vector<double>& column = own[name];
    for (const LocatedPoint& point : placed.owned) column.push_back(values[point.number]);
  }
  return {sources.residual.expression,
          std::make_shared<PointCloud>(mesh.geometry()->mesh(), placed.places(), std::move(own))};
}

Terms make_terms(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                 const Variables& variables, Reporter& reporter) {
  const auto check = [&](const Density& density, const Faces* faces) {
    require_residual(density, variables);
    parameters.require_defined({{density.expression}, density.origin}, faces);
  };
  const int degree = description.quadrature_degree;
  check(description.residual, nullptr);
  Terms terms{{{description.residual.expression, mesh.geometry()->cells(), degree}}, {}};
  for (const auto& [selection, density] : description.boundary) {
    const Faces faces = select_faces(mesh, selection);
    check(density, &faces);
    std::ranges::copy(faces.integrals(mesh.mesh(), density.expression, degree, density.origin),
                      std::back_inserter(terms.integrals));
  }
  for (const PointSources& sources : description.sources) {
    check(sources.residual, nullptr);
    terms.points.push_back(source_term(sources, mesh, variables.state, reporter));
  }
  if (!form::depends_on_field(description.residual.expression, variables.state)) {
    throw InputError(fmt::format("{}: the residual does not hold the state {}, so it cannot determine it",
                                 description.residual.origin, variables.state));
  }
  mesh.prepare(terms.densities());
  return terms;
}

/// The residual with the field `multiplier` for its test function.
Expr tested_by(const Expr& density, const Variables& variables, const std::string& multiplier) {
  return form::rename_field(density, form::test_name(variables.state), multiplier);
}

Expr lagrangian_increment(const Expr& density, const Variables& variables) {
  return along_increments(tested_by(density, variables, adjoint_name(variables.state)), variables.all());
}

Terms moved_along(const Terms& terms, const std::vector<std::string>& fields) {
  return terms.derived([&](const Expr& density) { return along_increments(density, fields); });
}

}  // namespace

Pde::Pde(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
         const SolverPlan::Options& solver, Reporter& reporter)
    : mesh_(mesh),
      reporter_(reporter),
      origin_(description.residual.origin),
      continuation_(description.continuation),
      variables_(make_variables(description.state, mesh, parameters)),
      terms_(make_terms(description, mesh, parameters, variables_, reporter)),
      dirichlet_(description, mesh, parameters, variables_, reporter),
      linear_(std::ranges::all_of(terms_.densities(),
                                  [&](const Expr& term) { return form::is_affine_in(term, variables_.state); })),
      residual_(terms_, variables_.spaces, form::test_name(variables_.state)),
      increment_load_(moved_along(terms_, dirichlet_.moves() ? variables_.all() : variables_.parameters),
                      variables_.spaces, form::test_name(variables_.state)),
      gradient_(
          terms_.derived([&](const Expr& term) { return tested_by(term, variables_, adjoint_name(variables_.state)); }),
          variables_.spaces, variables_.parameters),
      second_order_load_(terms_.derived([&](const Expr& term) { return lagrangian_increment(term, variables_); }),
                         variables_.spaces, {variables_.state}),
      hessian_action_(terms_.derived([&](const Expr& term) {
        return lagrangian_increment(term, variables_) +
               tested_by(term, variables_, increment_name(adjoint_name(variables_.state)));
      }),
                      variables_.spaces, variables_.parameters),
      jacobian_product_(moved_along(terms_, {variables_.state}).integrals, variables_.spaces,
                        form::test_name(variables_.state)),
      transposed_product_(terms_
                              .derived([&](const Expr& term) {
                                const std::string& state = variables_.state;
                                return form::directional_derivative(tested_by(term, variables_, increment_name(state)),
                                                                    state, form::test_name(state));
                              })
                              .integrals,
                          variables_.spaces, form::test_name(variables_.state)),
      jacobian_(moved_along(terms_, {variables_.state}).integrals, variables_.spaces, increment_name(variables_.state),
                form::test_name(variables_.state), dirichlet_.constraints()),
      solver_plan_(std::make_shared<SolverPlan>(jacobian_.pattern(), solver, reporter)) {}

FieldValues Pde::with_state(FieldValues at, const Vector& state) const {
  at[variables_.state] = &state;
  return at;
}

Vector Pde::free_part(Vector load) const {
  dirichlet_.constraints()->set_zero(load);
  return load;
}

Vector Pde::product(const LinearForm& form, FieldValues at, const Vector& x) const {
  at[increment_name(variables_.state)] = &x;
  return form.evaluate(at);
}

std::vector<Vector> Pde::solve_increments(const LinearSolver& jacobian, std::vector<FieldValues> ats,
                                          double tolerance) const {
  std::vector<Vector> fixed(ats.size());
  for (std::size_t i = 0; i < ats.size(); ++i) {
    if (dirichlet_.moves()) fixed[i] = dirichlet_.increment(ats[i]);
    ats[i][increment_name(variables_.state)] = &fixed[i];
  }
  std::vector<Vector> loads = increment_load_.evaluate_each(ats);
  for (Vector& load : loads) dirichlet_.constraints()->set_zero(load);
  std::vector<Vector> increments = jacobian.solve(loads, {.tolerance = tolerance});
  for (std::size_t i = 0; i < ats.size(); ++i) {
    increments[i].scale(-1);
    if (dirichlet_.moves()) increments[i].add(1, fixed[i]);
  }
  return increments;
}

std::vector<Adjoint> Pde::solve_adjoints(const LinearSolver& jacobian, const FieldValues& at, std::vector<Vector> loads,
                                         SolveOptions options) const {
  std::vector<Adjoint> adjoints;
  for (Vector& load : loads) {
    adjoints.push_back({{}, dirichlet_.reactions(load)});
    load.scale(-1);
    dirichlet_.constraints()->set_zero(load);
  }
  options.transposed = true;
  std::vector<Vector> solutions = jacobian.solve(loads, options);
  for (auto solution = solutions.begin(); auto& [values, reactions] : adjoints) {
    values = std::move(*solution++);
    if (!dirichlet_.moves()) continue;
    const Dirichlet::Reactions through_pde = dirichlet_.reactions(product(transposed_product_, at, values));
    for (std::size_t i = 0; i < through_pde.size(); ++i) {
      std::ranges::transform(reactions[i], through_pde[i], reactions[i].begin(), std::plus());
    }
  }
  return adjoints;
}

void Pde::add_gradients(std::span<Loads> loads, const FieldValues& at, std::span<const Adjoint> adjoints) const {
  std::vector<FieldValues> ats(loads.size(), at);
  for (std::size_t i = 0; i < ats.size(); ++i) ats[i][adjoint_name(variables_.state)] = &adjoints[i].values;
  gradient_.add_to_each(loads, ats);
  for (std::size_t i = 0; i < ats.size(); ++i) dirichlet_.add_transpose(loads[i], ats[i], adjoints[i].reactions);
}

void Pde::add_second_order_loads(std::span<Loads> loads, std::vector<FieldValues> ats, const Adjoint& adjoint) const {
  for (FieldValues& at : ats) at[adjoint_name(variables_.state)] = &adjoint.values;
  second_order_load_.add_to_each(loads, ats);
}

void Pde::add_hessian_actions(std::span<Loads> loads, std::vector<FieldValues> ats, const Adjoint& adjoint,
                              std::span<const Adjoint> increments) const {
  for (std::size_t i = 0; i < ats.size(); ++i) {
    ats[i][adjoint_name(variables_.state)] = &adjoint.values;
    ats[i][increment_name(adjoint_name(variables_.state))] = &increments[i].values;
  }
  hessian_action_.add_to_each(loads, ats);
  for (std::size_t i = 0; i < ats.size(); ++i) {
    dirichlet_.add_transpose(loads[i], ats[i], increments[i].reactions);
    dirichlet_.add_curvature(loads[i], ats[i], adjoint.reactions);
  }
}

}  // namespace infem
