#include <fmt/format.h>

#include "study/input/expression_settings.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr int max_components = 16;
constexpr std::size_t max_definitions = 1000;

void claim_name(const Setting& named, const form::Scope& scope) {
  form::require_free_name(named.key(), named.origin());
  if (scope.fields.contains(named.key())) named.fail("a field has this name already; choose another");
}

/// The one table in `group`, which is [state] or [parameter].
Setting only_field(const Setting& group, std::string_view usual_name) {
  const std::vector<Setting> fields = group.entries();
  if (fields.empty() || !std::ranges::all_of(fields, &Setting::is_table)) {
    group.fail(
        fmt::format("give the field a name, as in [{}.{}], and put its keys below that", group.key(), usual_name));
  }
  if (fields.size() > 1) {
    fields[1].fail(fmt::format("a second field beside {} is not supported by this version", fields[0].path()));
  }
  return fields.front();
}

FieldDescription read_field(const SettingsTable& table, form::Scope& scope) {
  claim_name(table.self(), scope);
  FieldDescription field{.name = table.self().key()};
  if (const auto space = table.find("space")) space->require_word("H1", {"L2", "Hcurl", "Hdiv"});
  if (const auto order = table.find("order")) field.order = order->integer(1, 4);
  if (const auto components = table.find("components")) field.components = components->integer(1, max_components);
  scope.fields[field.name] = field.components;
  return field;
}

form::Scope density_scope(form::Scope scope, bool on_faces) {
  scope.has_test_functions = true;
  scope.has_normal = on_faces;
  return scope;
}

void read_definitions(const Setting& define, form::Scope& scope) {
  const std::vector<Setting> entries = define.entries();
  if (entries.size() > max_definitions) define.fail(fmt::format("more than the limit of {} names", max_definitions));
  for (const Setting& entry : entries) {
    claim_name(entry, scope);
    scope.definitions[entry.key()] = {expression_text(entry), entry.origin()};
  }
  // A definition is traced only where it is used, so a fault in an unused one would pass in silence.
  const form::Scope widest = density_scope(scope, true);
  for (const auto& [name, definition] : scope.definitions) form::parse(definition.text, widest, definition.origin);
}

Density read_density(const Setting& residual, const form::Scope& scope, bool on_faces) {
  const std::string origin = residual.origin();
  return {form::parse_scalar(expression_text(residual), density_scope(scope, on_faces), origin), origin};
}

std::string read_boundary_name(const Setting& name) {
  if (name.is_number()) return fmt::to_string(name.integer(0, INT32_MAX));
  if (!name.is_text() || trimmed(name.text()).empty()) name.fail_expecting("a boundary's name or number");
  return std::string(trimmed(name.text()));
}

BoundarySelection read_faces(const SettingsTable& table, const form::Scope& scope) {
  BoundarySelection faces;
  if (const auto where = table.find("where")) {
    faces = {{"all"}, read_field_value(*where, 1, scope).components.front(), where->origin()};
    if (!table.find("on")) return faces;
  }
  const Setting on = table.at("on", "name the boundaries, or write on = \"all\"");
  faces.on.clear();
  for (const Setting& name : on.one_or_more()) faces.on.push_back(read_boundary_name(name));
  if (faces.on.empty()) on.fail_expecting("at least one boundary");
  faces.origin = on.origin();
  return faces;
}

BoundaryDensity read_boundary(const Setting& boundary, const form::Scope& scope) {
  const SettingsTable table = boundary.table({"on", "where", "residual"});
  return {read_faces(table, scope), read_density(table.at("residual"), scope, true)};
}

DirichletCondition read_dirichlet(const Setting& dirichlet, const FieldDescription& state, const form::Scope& scope) {
  const SettingsTable table = dirichlet.table({"field", "on", "where", "value"});
  if (const auto field = table.find("field"); field && trimmed(field->text()) != state.name) {
    field->fail_expecting("the state's name, " + excerpt(state.name));
  }
  return {read_faces(table, scope), read_field_value(table.at("value"), state.components, scope)};
}

}  // namespace

void read_field_tables(const Setting& state, const Setting& parameter, ProblemFile& problem) {
  const Names keys = {"space", "order", "components"};
  PdeDescription& pde = problem.model.pde;
  pde.state = read_field(only_field(state, "u").table(keys), problem.scope);
  const SettingsTable parameter_table = only_field(parameter, "m").table(keys, {"coarsen"});
  pde.parameter = read_field(parameter_table, problem.scope);
  if (pde.parameter.components > 1) {
    parameter_table.at("components").fail("a vector parameter is not supported by this version");
  }
}

void read_pde_table(const Setting& pde, ProblemFile& problem) {
  const SettingsTable table =
      pde.table({"quadrature_degree", "define", "residual", "boundary", "dirichlet", "initial_guess"}, {"facet"});
  PdeDescription& result = problem.model.pde;
  const auto degree = table.find("quadrature_degree");
  result.quadrature_degree =
      degree ? degree->integer(0, 31) : 2 * std::max(result.state.order, result.parameter.order) + 2;
  if (const auto define = table.find("define")) read_definitions(*define, problem.scope);
  result.residual = read_density(table.at("residual"), problem.scope, false);
  if (const auto guess = table.find("initial_guess")) {
    result.initial_guess = read_field_value(*guess, result.state.components, problem.scope);
  }
  if (const auto boundaries = table.find("boundary")) {
    for (const Setting& entry : boundaries->one_or_more())
      result.boundary.push_back(read_boundary(entry, problem.scope));
  }
  if (const auto conditions = table.find("dirichlet")) {
    for (const Setting& entry : conditions->one_or_more()) {
      result.dirichlet.push_back(read_dirichlet(entry, result.state, problem.scope));
    }
  }
}

}  // namespace infem
