#include <fmt/format.h>

#include <algorithm>

#include "form/structure.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/observations.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr std::size_t max_definitions = 1000;

SettingsTable pde_table(const Setting& pde) {
  return pde.table({"quadrature_degree", "define", "residual", "region", "boundary", "facet", "point", "dirichlet",
                    "initial_guess", "continuation"});
}

std::vector<Setting> entries_of(const SettingsTable& table, std::string_view key) {
  const auto list = table.find(key);
  return list ? list->one_or_more() : std::vector<Setting>();
}

bool holds_solve_for(const Setting& setting, const std::string& unknown) {
  if (setting.is_text()) return form::solves_for(setting.text(), unknown);
  if (setting.key() == "at" || (!setting.is_table() && !setting.is_list())) return false;  // points may be many
  return std::ranges::any_of(setting.is_table() ? setting.entries() : setting.list(),
                             [&](const Setting& part) { return holds_solve_for(part, unknown); });
}

form::Scope density_scope(form::Scope scope, bool on_faces) {
  scope.has_test_functions = true;
  scope.has_normal = on_faces;
  return scope;
}

void read_continuation(const Setting& continuation, const std::vector<Setting>& definitions, ProblemFile& problem) {
  const SettingsTable table = continuation.table({"constant", "from", "steps"});
  const Setting name = table.at("constant", "name a number in pde.define");
  const auto entry = std::ranges::find(definitions, name.text(), &Setting::key);
  if (entry == definitions.end() || !entry->is_number()) {
    name.fail_expecting("the name of a plain number in pde.define");
  }
  Continuation& result = problem.model.pde.continuation.emplace();
  result = {name.text(), table.at("from", "give a value at which the PDE is easy to solve").real(), entry->real()};
  if (const auto steps = table.find("steps")) result.steps = steps->integer(1, 10'000);
  problem.model.known.push_back({result.constant, entry->origin(), KnownField::Adjustable{result.to}});
  problem.scope.definitions[result.constant].field = result.constant;
}

Density read_density(const Setting& residual, const form::Scope& scope, ProblemFile& problem) {
  return {form::parse_scalar(read_source(residual, problem), scope), residual.origin()};
}

/// As a select on the region's cells, so that one pass over the mesh serves all regions.
form::Expr read_region_term(const Setting& region, ProblemFile& problem) {
  const SettingsTable table = region.table({"on", "where", "residual"});
  const Selection cells = read_selection(table, Parts::cells, problem);
  const Density term = read_density(table.at("residual"), density_scope(problem.scope, false), problem);
  if (const std::string test = form::test_name(problem.model.pde.state.name);
      !form::is_linear_in(term.expression, test)) {
    table.at("residual")
        .fail(fmt::format("the residual must be linear in {}; every term needs it as a factor, once", test));
  }
  const std::string indicator = fmt::format("(region {})", problem.model.known.size());
  problem.model.known.push_back({indicator, cells.origin, KnownField::Indicator{cells}});
  return where(form::field(indicator), term.expression, 0);
}

BoundaryDensity read_face_term(const Setting& term, Parts parts, ProblemFile& problem) {
  const SettingsTable table = term.table({"on", "where", "residual"});
  return {read_selection(table, parts, problem),
          read_density(table.at("residual"), density_scope(problem.scope, true), problem)};
}

PointSources read_point_term(const Setting& term, ProblemFile& problem) {
  const SettingsTable table = term.table({"at", "file", "columns", "snap", "residual"});
  form::Scope scope = density_scope(problem.scope, false);
  PointSources sources;
  if (const auto file = table.find("file")) {
    if (const auto at = table.find("at")) at->fail("`file` is given too; keep one of them");
    const auto columns = table.find("columns");
    TableLayout layout{.titles = read_column_titles(columns, {})};
    for (const Setting& column : columns ? columns->entries() : std::vector<Setting>()) {
      if (column.key() == "x" || column.key() == "y" || column.key() == "z" || column.key() == "name") continue;
      claim_name(column, scope);
      if (!column.is_text()) column.fail_expecting("the title of a column");
      layout.constants.push_back(column.key());
    }
    SensorRows rows = read_observations(read_path(*file, problem), scope.dimension, 0, layout);
    problem.notes.insert(problem.notes.end(), rows.notes.begin(), rows.notes.end());
    sources = {std::move(rows.sensors), std::move(rows.constants), {}};
    scope.constants = layout.constants;
  } else {
    if (const auto columns = table.find("columns")) columns->fail("this goes with a `file`, and there is none");
    sources.places = read_points(table.at("at", "give a point, a list of them, or a CSV `file`"), scope.dimension);
  }
  if (const auto snap = table.find("snap")) sources.places.snap = snap->positive();
  sources.residual = read_density(table.at("residual"), scope, problem);
  return sources;
}

DirichletCondition read_dirichlet(const Setting& dirichlet, ProblemFile& problem) {
  const FieldDescription& state = problem.model.pde.state;
  const SettingsTable table = dirichlet.table({"field", "on", "where", "at", "component", "value"});
  if (const auto field = table.find("field"); field && trimmed(field->text()) != state.name) {
    field->fail_expecting("the state's name, " + excerpt(state.name) +
                          (state.components > 1 ? " (`component` picks some of its components)" : ""));
  }
  DirichletCondition condition;
  if (const auto at = table.find("at")) {
    if (table.find("on") || table.find("where")) at->fail("faces are selected too; give either them or a point");
    condition.pin = read_point(*at, problem.scope.dimension);
    condition.faces.origin = at->origin();
  } else {
    condition.faces = read_selection(table, Parts::outer_faces, problem);
  }
  for (const Setting& entry : entries_of(table, "component")) {
    const int component = entry.integer(0, state.components - 1);
    if (std::ranges::count(condition.components, component) > 0) entry.fail("this component is listed twice");
    condition.components.push_back(component);
  }
  if (const auto list = table.find("component"); list && condition.components.empty()) {
    list->fail_expecting("at least one component");
  }
  const int count = condition.components.empty() ? state.components : static_cast<int>(condition.components.size());
  const FunctionNodes nodes =
      condition.pin ? FunctionNodes{.pin = condition.pin} : FunctionNodes{state.order, condition.faces};
  condition.value = read_field_value(table.at("value"), count, problem, nodes, Unknowns::parameters);
  return condition;
}

}  // namespace

void read_names(const Setting& mesh, const Setting& pde, ProblemFile& problem) {
  const SettingsTable table = pde_table(pde);
  const auto define = table.find("define");
  const std::vector<Setting> entries = define ? define->entries() : std::vector<Setting>();
  if (entries.size() > max_definitions) define->fail(fmt::format("more than the limit of {} names", max_definitions));
  const auto read_definitions = [&](bool by_region) {
    for (const Setting& entry : entries) {
      if (entry.is_table() != by_region) continue;
      claim_name(entry, problem.scope);
      problem.scope.definitions[entry.key()] = read_source(entry, problem, NodeUse{{problem.model.pde.state.order}});
    }
  };
  // Conditions may use plain definitions, and definitions by region need the conditions.
  read_definitions(false);
  for (const Setting& entry : mesh.entries()) {
    if (entry.key() == "regions") read_named_parts(entry, Parts::cells, problem);
    if (entry.key() == "boundaries") read_named_parts(entry, Parts::outer_faces, problem);
    if (entry.key() == "interfaces") read_named_parts(entry, Parts::inner_faces, problem);
  }
  read_definitions(true);
  if (const auto continuation = table.find("continuation")) read_continuation(*continuation, entries, problem);

  // A definition is traced only where it is used, so a fault in an unused one would pass in silence.
  const form::Scope widest = density_scope(problem.scope, true);
  const auto is_unknown = [&](const std::string& name) { return holds_solve_for(pde, name); };
  for (const auto& [name, definition] : problem.scope.definitions)
    form::check_definition(definition, widest, is_unknown);
}

void read_pde_table(const Setting& pde, ProblemFile& problem) {
  const SettingsTable table = pde_table(pde);
  PdeDescription& result = problem.model.pde;
  const int order = std::ranges::max(problem.model.parameters, {}, &ParameterDescription::order).order;
  const auto degree = table.find("quadrature_degree");
  result.quadrature_degree = degree ? degree->integer(0, 31) : 2 * std::max(result.state.order, order) + 2;

  const std::vector<Setting> regions = entries_of(table, "region");
  result.residual = {0, pde.origin()};
  if (regions.empty() || table.find("residual")) {
    result.residual = read_density(table.at("residual"), density_scope(problem.scope, false), problem);
  }
  for (const Setting& entry : regions) {
    result.residual.expression = result.residual.expression + read_region_term(entry, problem);
  }
  if (const auto guess = table.find("initial_guess")) {
    result.initial_guess =
        read_field_value(*guess, result.state.components, problem, FunctionNodes{result.state.order});
  }
  for (const Setting& entry : entries_of(table, "boundary")) {
    result.boundary.push_back(read_face_term(entry, Parts::outer_faces, problem));
  }
  for (const Setting& entry : entries_of(table, "facet")) {
    result.boundary.push_back(read_face_term(entry, Parts::inner_faces, problem));
  }
  for (const Setting& entry : entries_of(table, "point")) result.sources.push_back(read_point_term(entry, problem));
  for (const Setting& entry : entries_of(table, "dirichlet"))
    result.dirichlet.push_back(read_dirichlet(entry, problem));
}

}  // namespace infem
