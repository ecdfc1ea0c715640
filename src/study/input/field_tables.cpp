#include <fmt/format.h>

#include <algorithm>

#include "study/input/expression_settings.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr int max_components = 16;
constexpr std::size_t max_states = 16, max_parameters = 64;

enum class SpaceKind : std::uint8_t { continuous, cellwise, constant, regions };

/// The tables in `group`, which is [state] or [parameter].
std::vector<Setting> named_fields(const Setting& group, std::string_view usual_name) {
  std::vector<Setting> fields = group.entries();
  if (fields.empty() || !std::ranges::all_of(fields, &Setting::is_table)) {
    group.fail(
        fmt::format("give the field a name, as in [{}.{}], and put its keys below that", group.key(), usual_name));
  }
  return fields;
}

SettingsTable parameter_table(const Setting& parameter) {
  return parameter.table({"space", "order", "components", "coarsen", "on", "where", "regions", "lower", "upper"});
}

SpaceKind space_kind(const SettingsTable& parameter) {
  const auto space = parameter.find("space");
  if (!space) return parameter.find("regions") ? SpaceKind::regions : SpaceKind::continuous;
  return space->choice<SpaceKind>({{"H1", SpaceKind::continuous},
                                   {"L2", SpaceKind::cellwise},
                                   {"constant", SpaceKind::constant},
                                   {"regions", SpaceKind::regions}},
                                  {"Hcurl", "Hdiv"});
}

StateDescription read_state(const Setting& entry, form::Scope& scope) {
  const SettingsTable table = entry.table({"space", "order", "components", "mean"});
  claim_name(entry, scope);
  StateDescription state{{.name = entry.key()}};
  state.origin = entry.origin();
  if (const auto space = table.find("space")) {
    state.family = space->choice<Family>(
        {{"H1", Family::h1}, {"L2", Family::l2}, {"Hcurl", Family::hcurl}, {"Hdiv", Family::hdiv}});
  }
  const int lowest = state.family == Family::l2 ? 0 : 1;
  const auto order = table.find("order");
  if (order && is_vector_family(state.family) && order->large_integer(INT64_MIN) == 0) {
    order->fail(fmt::format("orders in {} start at 1, which is the element that some libraries call {}",
                            name_of(state.family), state.family == Family::hdiv ? "RT0" : "ND0"));
  }
  state.order = order ? order->integer(lowest, state.family == Family::h1 ? 4 : highest_family_order) : lowest;

  const auto components = table.find("components");
  if (components) state.components = components->integer(1, max_components);
  if (is_vector_family(state.family)) {
    if (components && state.components != scope.dimension) {
      components->fail(fmt::format("a field in {} has a component for each of the {} axes; leave this key out",
                                   name_of(state.family), scope.dimension));
    }
    state.components = scope.dimension;
  }
  if (state.components > 1) table.refuse({"mean"}, "only a scalar field in H1 or L2 can be given a mean");
  if (const auto mean = table.find("mean")) state.mean = mean->real();
  scope.fields[state.name] = state.components;
  return state;
}

FieldDescription read_parameter(const SettingsTable& table, SpaceKind kind, form::Scope& scope) {
  claim_name(table.self(), scope);
  FieldDescription field{.name = table.self().key(), .order = kind == SpaceKind::continuous ? 1 : 0};
  if (const auto order = table.find("order"); order && kind == SpaceKind::continuous) {
    field.order = order->integer(1, 4);
  } else if (order && order->integer(0, 4) > 0) {
    order->fail("only a parameter in H1 has an order above 0 in this version");
  }
  if (const auto components = table.find("components")) field.components = components->integer(1, max_components);
  scope.fields[field.name] = field.components;
  return field;
}

void keep_levels(const Setting& coarsen, int levels, MeshSource& mesh) {
  if (!mesh.box()) {
    if (levels <= mesh.refinements()) return;
    coarsen.fail(fmt::format(
        "a mesh from a file or from arrays has only as many coarser levels as mesh.refine says, which is {}",
        mesh.refinements()));
  }
  Box box = *mesh.box();
  for (int axis = 0; axis < box.dimension; ++axis) {
    if (box.cells[axis] % (std::int64_t{1} << levels) == 0) continue;
    coarsen.fail(fmt::format("the {} cells along {} cannot be halved {} times", box.cells[axis], "xyz"[axis], levels));
  }
  box.kept_levels = std::max(box.kept_levels, levels);
  mesh = box;
}

Partition read_regions(const SettingsTable& table, const ProblemFile& problem) {
  if (const auto regions = table.find("regions")) return make_partition(read_part_names(*regions), *regions, problem);
  std::vector<GivenName> names;
  for (const std::string& name : region_names(problem)) names.push_back({name, table.self().origin()});
  return make_partition(names, table.self(), problem);
}

void read_place(const SettingsTable& table, ParameterDescription& parameter, ProblemFile& problem) {
  const SpaceKind kind = space_kind(table);
  if (kind != SpaceKind::regions) table.refuse({"regions"}, "this goes with space = \"regions\"");
  if (kind != SpaceKind::continuous) table.refuse({"on", "where"}, "only an H1 field can live on faces alone");
  if (kind == SpaceKind::constant) parameter.regions = {{rest_of_cells}, {}, parameter.origin};
  if (kind == SpaceKind::regions) parameter.regions = read_regions(table, problem);
  if (parameter.regions) table.refuse({"coarsen"}, "only a field can live on a coarser mesh");
  if (table.find("on") || table.find("where")) parameter.faces = read_selection(table, Parts::outer_faces, problem);
  if (const auto coarsen = table.find("coarsen")) {
    parameter.coarsen = coarsen->integer(0, 20);
    keep_levels(*coarsen, parameter.coarsen, problem.model.mesh);
  }
}

std::optional<FieldValue> read_bound(const std::optional<Setting>& bound, const ParameterDescription& parameter,
                                     ProblemFile& problem) {
  if (!bound) return std::nullopt;
  const NodeUse use = NodeUse::of(parameter, parameter.components);
  return parameter_field_value(read_source(*bound, problem, use), use.components, problem.scope);
}

}  // namespace

void claim_name(const Setting& named, const form::Scope& scope) { claim_name(named.key(), named, scope); }

void claim_name(const std::string& name, const Setting& place, const form::Scope& scope) {
  form::require_free_name(name, place.origin());
  if (scope.fields.contains(name) || scope.known_fields.contains(name)) {
    place.fail("a field has this name already; choose another");
  }
  if (scope.tables.contains(name)) place.fail("a table has this name already; choose another");
  if (scope.definitions.contains(name))
    place.fail("pde.define or the experiments have this name already; choose another");
}

void read_field_tables(const Setting& state, const Setting& parameter, ProblemFile& problem) {
  const std::vector<Setting> states = named_fields(state, "u");
  if (states.size() > max_states) state.fail(fmt::format("more than the limit of {} fields", max_states));
  for (const Setting& entry : states) problem.model.pde.states.push_back(read_state(entry, problem.scope));

  const std::vector<Setting> parameters = named_fields(parameter, "m");
  if (parameters.size() > max_parameters) parameter.fail(fmt::format("more than the limit of {}", max_parameters));
  for (const Setting& entry : parameters) {
    const SettingsTable keys = parameter_table(entry);
    problem.model.parameters.push_back({read_parameter(keys, space_kind(keys), problem.scope)});
    problem.model.parameters.back().origin = entry.origin();
    problem.model.parameters.back().prior.mean = {std::vector<form::Expr>(problem.model.parameters.back().components),
                                                  entry.origin()};
  }
}

void read_parameter_places(const Setting& parameter, ProblemFile& problem) {
  for (std::size_t i = 0; const Setting& entry : parameter.entries()) {
    const SettingsTable table = parameter_table(entry);
    ParameterDescription& field = problem.model.parameters[i++];
    read_place(table, field, problem);
    field.lower = read_bound(table.find("lower"), field, problem);
    field.upper = read_bound(table.find("upper"), field, problem);
  }
}

}  // namespace infem
