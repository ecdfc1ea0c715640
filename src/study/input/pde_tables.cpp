#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "form/vocabulary.hpp"
#include "model/mesh_size.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"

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

/// Unless the file gives this name a meaning of its own.
constexpr const char* face_size = "face_size";

form::Scope density_scope(form::Scope scope, Parts parts) {
  scope.has_test_functions = true;
  scope.has_normal = parts != Parts::cells;
  scope.has_sides = parts == Parts::inner_faces;
  if (scope.has_normal && !form::is_declared(face_size, scope)) scope.known_fields[face_size] = 1;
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
  const Density term = read_density(table.at("residual"), density_scope(problem.scope, Parts::cells), problem);
  Names tests = problem.state_names();
  for (std::string& name : tests) name = form::test_name(name);
  if (!form::is_linear_in(form::as_one_field(term.expression, tests, tests.front()), tests.front())) {
    table.at("residual")
        .fail(fmt::format("the residual must be linear in {}; every term needs {} as a factor, once",
                          fmt::join(tests, ", "), tests.size() == 1 ? "it" : "one of them"));
  }
  const std::string indicator = fmt::format("(region {})", problem.model.known.size());
  problem.model.known.push_back({indicator, cells.origin, KnownField::Indicator{cells}});
  return where(form::field(indicator), term.expression, 0);
}

BoundaryDensity read_face_term(const Setting& term, Parts parts, ProblemFile& problem) {
  const SettingsTable table = term.table({"on", "where", "residual"});
  BoundaryDensity result{read_selection(table, parts, problem),
                         read_density(table.at("residual"), density_scope(problem.scope, parts), problem)};
  form::Expr& density = result.residual.expression;
  if (form::is_declared(face_size, problem.scope) || !form::depends_on_field(density, face_size)) return result;
  // Both sides of a face have the same size.
  density = form::substitute(density, [](const form::Symbol& symbol) -> std::optional<form::Expr> {
    if (!symbol.is_of_field(face_size)) return std::nullopt;
    return symbol.derivative == form::Symbol::value ? form::field(face_size) : 0;
  });
  if (std::ranges::count(problem.model.known, face_size, &KnownField::name) == 0) {
    problem.model.known.push_back({face_size, face_size, KnownField::FaceSize{}});
  }
  return result;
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
      problem.scope.definitions[entry.key()] = read_source(entry, problem, NodeUse{{problem.sampling_order()}});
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
  const form::Scope widest = density_scope(problem.scope, Parts::inner_faces);
  const auto is_unknown = [&](const std::string& name) { return holds_solve_for(pde, name); };
  for (const auto& [name, definition] : problem.scope.definitions)
    form::check_definition(definition, widest, is_unknown);
}

void read_pde_table(const Setting& pde, ProblemFile& problem) {
  const SettingsTable table = pde_table(pde);
  PdeDescription& result = problem.model.pde;
  const int order = std::max(highest_order(result.states), highest_order(problem.model.parameters));
  const auto degree = table.find("quadrature_degree");
  result.quadrature_degree = degree ? degree->integer(0, 31) : 2 * order + 2;

  const std::vector<Setting> regions = entries_of(table, "region");
  result.residual = {0, pde.origin()};
  if (regions.empty() || table.find("residual")) {
    result.residual = read_density(table.at("residual"), density_scope(problem.scope, Parts::cells), problem);
  }
  for (const Setting& entry : regions) {
    result.residual.expression = result.residual.expression + read_region_term(entry, problem);
  }
  if (const auto guess = table.find("initial_guess")) {
    read_state_values(*guess, &StateDescription::initial_guess, Unknowns::none, problem);
  }
  for (const Setting& entry : entries_of(table, "boundary")) {
    result.boundary.push_back(read_face_term(entry, Parts::outer_faces, problem));
  }
  for (const Setting& entry : entries_of(table, "facet")) {
    result.boundary.push_back(read_face_term(entry, Parts::inner_faces, problem));
  }
  for (const Setting& entry : entries_of(table, "point")) result.sources.push_back(read_point_table(entry, problem));
  for (const Setting& entry : entries_of(table, "dirichlet"))
    result.dirichlet.push_back(read_dirichlet_table(entry, problem));
}

}  // namespace infem
