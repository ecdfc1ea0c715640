#include "study/input/expression_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "form/calculus.hpp"
#include "form/uniform.hpp"
#include "infem/errors.hpp"
#include "study/input/selections.hpp"

namespace infem {
namespace {

using Definition = form::Scope::Definition;

std::string expression_text(const Setting& setting) {
  if (setting.is_text()) return setting.text();
  if (setting.is_number()) return fmt::to_string(setting.real());
  if (setting.is_node_function()) {
    setting.fail("a function of the nodes cannot stand here; give it a name as a known field, and use that");
  }
  if (!setting.is_list()) setting.fail_expecting("an expression in quotes or a number");
  std::vector<std::string> parts;
  for (const Setting& item : setting.list()) parts.push_back(expression_text(item));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

bool holds_kind(const Setting& setting, bool (Setting::*is_kind)() const) {
  const auto in_entry = [&](const Setting& entry) { return holds_kind(entry, is_kind); };
  return (setting.*is_kind)() ||
         (setting.is_list() && !setting.is_array() && std::ranges::any_of(setting.list(), in_entry));
}

Definition read_with_node_functions(const Setting& setting, ProblemFile& problem, const std::optional<NodeUse>& use) {
  if (!use || !holds_kind(setting, &Setting::is_node_function)) return read_plain_source(setting);
  Definition definition{{}, setting.origin()};
  if (setting.is_list()) {
    for (const Setting& entry : setting.list()) {
      definition.entries.push_back(read_with_node_functions(entry, problem, NodeUse{use->nodes}));
    }
    return definition;
  }
  definition.field = fmt::format("(function {})", problem.model.known.size());
  definition.components = use->components;
  const KnownField::FromFunction source{std::make_shared<api::NodeFunction>(setting.node_function()), use->nodes};
  problem.model.known.push_back({definition.field, setting.origin(), source, use->components});
  return definition;
}

Definition read_by_region(const Setting& table, ProblemFile& problem, std::optional<NodeUse> use) {
  std::vector<Setting> entries = table.entries();
  std::ranges::stable_partition(entries, [](const Setting& entry) { return entry.key() != rest_of_cells; });
  std::vector<GivenName> names;
  for (const Setting& entry : entries) names.push_back({entry.key(), entry.origin()});
  KnownField::ByRegion source{make_partition(names, table, problem), {}};

  Definition definition{{}, table.origin()};
  const bool are_numbers = std::ranges::all_of(entries, &Setting::is_number);
  if (use) use->nodes.regions = source.partition;
  for (const Setting& entry : entries) {
    if (use) use->nodes.region = static_cast<std::int32_t>(source.values.size());
    source.values.push_back(are_numbers ? entry.real() : static_cast<double>(definition.cases.size()));
    if (!are_numbers) definition.cases.push_back(read_with_node_functions(entry, problem, use));
  }
  definition.field = fmt::format("(by region {})", problem.model.known.size());
  problem.model.known.push_back({definition.field, table.origin(), std::move(source)});
  return definition;
}

/// The fields stay in scope while it is parsed, so that using one is reported as that, and not as an unknown name.
/// `only` limits the refusal to those fields.
void refuse_unknowns(const form::Tensor& value, const form::Scope& scope, const std::optional<Names>& only,
                     const std::string& origin) {
  for (const form::Symbol& symbol : form::symbols(value.entries())) {
    if (!only && form::is_uniform(symbol)) {
      throw InputError(fmt::format("{}: this holds {}, but it must be the same at all times and in all experiments",
                                   origin, symbol.name == form::time_name ? "t" : "a name that the experiments give"));
    }
    if (!scope.fields.contains(symbol.name) || (only && std::ranges::count(*only, symbol.name) == 0)) continue;
    throw InputError(fmt::format("{}: this holds the field {}, but it may depend on the coordinates{} only", origin,
                                 symbol.name, only ? ", known fields and parameters" : " and known fields"));
  }
}

FieldValue with_components(const form::Tensor& value, int components, const std::string& origin) {
  if (value.rank() == 0 && value.scalar().is_zero()) return {std::vector<form::Expr>(components), origin};
  if (value.rank() > 1 || std::ssize(value.entries()) != components) {
    throw InputError(fmt::format("{}: expected {}, but found {}", origin,
                                 components == 1 ? "a scalar" : fmt::format("a vector of {}", components),
                                 form::describe_shape(value)));
  }
  return {value.entries(), origin};
}

}  // namespace

Definition read_plain_source(const Setting& setting) {
  if (!holds_kind(setting, &Setting::is_function)) return {expression_text(setting), setting.origin()};
  if (setting.is_function()) return {.text = {}, .origin = setting.origin(), .function = setting.function()};
  Definition vector{{}, setting.origin()};
  std::ranges::transform(setting.list(), std::back_inserter(vector.entries), read_plain_source);
  return vector;
}

Definition read_source(const Setting& setting, ProblemFile& problem, const std::optional<NodeUse>& use) {
  return setting.is_table() ? read_by_region(setting, problem, use) : read_with_node_functions(setting, problem, use);
}

form::Tensor read_given_value(const Setting& setting, ProblemFile& problem, const std::optional<NodeUse>& use,
                              Unknowns allowed) {
  form::Tensor value = form::parse(read_source(setting, problem, use), problem.scope);
  refuse_unknowns(value, problem.scope, allowed == Unknowns::none ? std::nullopt : std::optional(problem.state_names()),
                  setting.origin());
  return value;
}

FieldValue read_field_value(const Setting& setting, int components, ProblemFile& problem,
                            const std::optional<FunctionNodes>& nodes, Unknowns allowed) {
  const auto use = nodes ? std::optional(NodeUse{*nodes, components}) : std::nullopt;
  return with_components(read_given_value(setting, problem, use, allowed), components, setting.origin());
}

void read_state_values(const Setting& given, std::optional<FieldValue> StateDescription::* member, Unknowns allowed,
                       ProblemFile& problem) {
  const Names names = problem.state_names();
  const auto is_state = [&](const Setting& entry) { return std::ranges::count(names, entry.key()) > 0; };
  const bool by_name = names.size() > 1 || (given.is_table() && std::ranges::any_of(given.entries(), is_state));
  if (by_name && !given.is_table()) {
    given.fail(fmt::format("there are several states, so give a table by field, as in {{ {} = ... }}", names.front()));
  }
  for (StateDescription& state : problem.model.pde.states) {
    const auto value = by_name ? given.table(names).find(state.name) : given;
    if (!value) continue;
    state.*member =
        read_field_value(*value, state.components, problem, FunctionNodes{std::min(state.order, 4)}, allowed);
  }
}

FieldValue parameter_field_value(const Definition& source, int components, const form::Scope& scope) {
  const form::Tensor value = form::parse(source, scope);
  refuse_unknowns(value, scope, {}, source.origin);
  if (value.rank() == 0) return {std::vector(components, value.scalar()), source.origin};
  return with_components(value, components, source.origin);
}

FieldValue read_quantity(const Setting& setting, ProblemFile& problem, bool on_faces) {
  form::Scope scope = problem.scope;
  scope.has_normal = on_faces;
  return {form::parse(read_source(setting, problem), scope).entries(), setting.origin()};
}

}  // namespace infem
