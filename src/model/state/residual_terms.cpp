#include "model/state/residual_terms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "form/time_derivative.hpp"
#include "infem/errors.hpp"
#include "model/points/locate.hpp"
#include "model/state/face_terms.hpp"
#include "model/state/state_space.hpp"

namespace infem {
namespace {

void require_residual(const Density& density, const PdeDescription& description, const Variables& variables) {
  std::vector<std::string> tests = variables.tests();
  tests.resize(description.states.size());
  if (!form::is_linear_in(form::as_one_field(density.expression, tests, "(tests)"), "(tests)")) {
    throw InputError(fmt::format("{}: the residual must be linear in {}; every term needs {} as a factor, once",
                                 density.origin, fmt::join(tests, " and "), tests.size() > 1 ? "one of them" : "it"));
  }
  for (const std::string& name : variables.parameters) {
    if (!form::depends_on_field(density.expression, form::test_name(name))) continue;
    throw InputError(fmt::format("{}: only the state has a test function; {} is a parameter", density.origin, name));
  }
}

PointTerm source_term(const PointSources& sources, const ModelMesh& mesh, const Variables& variables,
                      Reporter& reporter) {
  for (const std::string& state : variables.states) {
    const form::Expr& density = sources.residual.expression;
    if (!form::depends_on_field(density, state) && !form::depends_on_field(density, form::level_name(state, 1)))
      continue;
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
  return {mesh.on_carriers(sources.residual.expression),
          std::make_shared<PointCloud>(mesh.geometry()->mesh(), placed.places(), std::move(own))};
}

/// A field of a system may have its terms on facets alone, as a pressure may in a finite volume scheme.
void require_each_field(const PdeDescription& description, const Terms& terms) {
  std::vector<form::Expr> densities = {description.residual.expression};
  for (const FacetIntegral& facet : terms.facets) densities.push_back(facet.density);
  const std::vector<form::Symbol> held = form::symbols(densities);
  const auto holds = [&](const std::string& name) { return std::ranges::count(held, name, &form::Symbol::name) > 0; };
  for (const StateDescription& state : description.states) {
    if (!holds(state.name)) {
      throw InputError(fmt::format("{}: the residual does not hold the state {}, so it cannot determine it",
                                   description.residual.origin, state.name));
    }
    if (holds(form::test_name(state.name))) continue;
    throw InputError(fmt::format("{}: the residual does not hold {}; each field of the state needs an equation",
                                 description.residual.origin, form::test_name(state.name)));
  }
}

void warn_of_unjoined_cells(const PdeDescription& description, const Terms& terms, Reporter& reporter) {
  if (!terms.facets.empty()) return;
  const std::vector<form::Symbol> held = form::symbols({&description.residual.expression, 1});
  for (const StateDescription& state : description.states) {
    const auto is_derivative = [&](const form::Symbol& symbol) {
      return symbol.is_of_field(form::test_name(state.name)) && symbol.derivative != form::Symbol::value;
    };
    if (state.family != Family::l2 || std::ranges::none_of(held, is_derivative)) continue;
    reporter.warning(fmt::format(
        "{0}: the residual holds a derivative of test({1}), but {1} is in L2 and no term joins its cells, so each is "
        "solved alone; add a [[pde.facet]] term with jump and avg, or put {1} in H1",
        description.residual.origin, state.name));
  }
}

}  // namespace

Terms residual_terms(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                     const Variables& variables, Reporter& reporter) {
  const auto check = [&](const Density& density, const Faces* faces) {
    require_residual(density, description, variables);
    parameters.require_defined({{density.expression}, density.origin}, faces);
  };
  const int degree = description.quadrature_degree;
  check(description.residual, nullptr);
  form::Expr in_cells = mesh.on_carriers(description.residual.expression);
  for (const StateDescription& state : description.states) {
    if (!state.mean) continue;
    const std::string multiplier = multiplier_name(state.name);
    in_cells = in_cells + form::field(multiplier) * form::field(form::test_name(state.name)) +
               (form::field(state.name) - *state.mean) * form::field(form::test_name(multiplier));
  }
  Terms terms{{{in_cells, mesh.geometry()->cells(), degree}}, {}};
  FaceTerms on_faces(mesh, parameters, variables, reporter);
  for (const auto& [selection, density] : description.boundary) {
    const Faces faces = select_faces(mesh, selection);
    check(density, &faces);
    on_faces.add(density, faces, degree, terms);
  }
  for (const PointSources& sources : description.sources) {
    check(sources.residual, nullptr);
    terms.points.push_back(source_term(sources, mesh, variables, reporter));
  }
  require_each_field(description, terms);
  warn_of_unjoined_cells(description, terms, reporter);
  mesh.prepare(terms.densities());
  return terms;
}

}  // namespace infem
