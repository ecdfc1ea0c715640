#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "study/input/expression_settings.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

std::size_t read_constrained_state(const SettingsTable& table, const ProblemFile& problem) {
  const Names names = problem.state_names();
  if (names.size() == 1 && !table.find("field")) return 0;
  const std::string choices = fmt::format("one of the states {}", fmt::join(names, ", "));
  const Setting field = table.at("field", "name " + choices);
  const auto found = std::ranges::find(names, trimmed(field.text()));
  if (found != names.end()) return found - names.begin();
  const bool has_components = std::ranges::any_of(problem.model.pde.states, [](const StateDescription& state) {
    return state.components > 1 && !is_vector_family(state.family);
  });
  field.fail_expecting((names.size() == 1 ? "the state's name, " + excerpt(names.front()) : choices) +
                       (has_components ? " (`component` picks some of its components)" : ""));
}

std::vector<int> read_fixed_components(const SettingsTable& table, const StateDescription& state) {
  std::vector<int> components;
  const auto list = table.find("component");
  if (!list) return components;
  for (const Setting& entry : list->one_or_more()) {
    const int component = entry.integer(0, state.components - 1);
    if (std::ranges::count(components, component) > 0) entry.fail("this component is listed twice");
    components.push_back(component);
  }
  if (components.empty()) list->fail_expecting("at least one component");
  return components;
}

/// In H(curl) or H(div).
DirichletCondition read_trace(const SettingsTable& table, const StateDescription& state, ProblemFile& problem) {
  const bool is_normal = state.family == Family::hdiv;
  const std::string meaning = fmt::format("{} is in {}, so a condition sets its {} part on faces", state.name,
                                          name_of(state.family), is_normal ? "normal" : "tangential");
  table.refuse({"at", "component"}, meaning + "; take this key out");
  DirichletCondition condition{read_selection(table, Parts::outer_faces, problem), {}};
  const Setting given = table.at("value");
  const NodeUse use{{std::min(state.order, 4), condition.faces}, state.components};
  const form::Tensor value = read_given_value(given, problem, use, Unknowns::parameters);
  condition.value = {value.entries(), given.origin()};
  if (value.shape() == std::vector{state.components} || (is_normal && value.rank() == 0)) return condition;
  if (value.rank() > 0 || !value.scalar().is_zero()) {
    given.fail(fmt::format("{}; expected a vector of {} or {}, but found {}", meaning, state.components,
                           is_normal ? "the outward part as a scalar" : "0", form::describe_shape(value)));
  }
  condition.value.components.resize(state.components);
  return condition;
}

/// In H1 or L2.
DirichletCondition read_nodal_values(const SettingsTable& table, const StateDescription& state, ProblemFile& problem) {
  DirichletCondition condition;
  FunctionNodes nodes{std::min(state.order, 4)};
  if (const auto at = table.find("at")) {
    if (table.find("on") || table.find("where")) at->fail("faces are selected too; give either them or a point");
    condition.pin = read_point(*at, problem.scope.dimension);
    condition.faces.origin = at->origin();
    if (state.family == Family::h1) nodes = {.pin = condition.pin};
  } else if (state.family == Family::l2) {
    table.self().fail(
        fmt::format("{} is in L2, which has no values on faces to fix; impose the condition weakly, by a density in "
                    "[[pde.boundary]]. To fix only its level, give state.{}.mean, or a point `at`",
                    state.name, state.name));
  } else {
    nodes.faces = condition.faces = read_selection(table, Parts::outer_faces, problem);
  }
  condition.components = read_fixed_components(table, state);
  const int count = condition.components.empty() ? state.components : static_cast<int>(condition.components.size());
  condition.value = read_field_value(table.at("value"), count, problem, nodes, Unknowns::parameters);
  return condition;
}

}  // namespace

DirichletCondition read_dirichlet_table(const Setting& dirichlet, ProblemFile& problem) {
  const SettingsTable table = dirichlet.table({"field", "on", "where", "at", "component", "value"});
  const std::size_t index = read_constrained_state(table, problem);
  const StateDescription& state = problem.model.pde.states[index];
  DirichletCondition condition =
      (is_vector_family(state.family) ? read_trace : read_nodal_values)(table, state, problem);
  condition.state = index;
  return condition;
}

}  // namespace infem
