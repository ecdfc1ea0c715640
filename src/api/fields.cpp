#include <fmt/format.h>

#include <algorithm>

#include "api/arrays.hpp"
#include "api/document.hpp"
#include "api/problem_parts.hpp"
#include "form/calculus.hpp"
#include "infem/errors.hpp"
#include "model/given/node_function.hpp"
#include "study/input/expression_settings.hpp"

// A problem's fields at points, and from expressions.
namespace infem::api {
namespace {

/// For each parameter its own entry of a table, or else the one value for all.
std::vector<std::optional<Setting>> value_of_each(const Setting& given,
                                                  const std::vector<ParameterDescription>& parameters) {
  infem::Names names;
  for (const ParameterDescription& parameter : parameters) names.push_back(parameter.name);
  std::vector<std::optional<Setting>> values;
  for (const std::string& name : names) values.push_back(given.is_table() ? given.table(names).find(name) : given);
  return values;
}

void require_given(const FieldValue& value, const std::vector<Field>& fields, bool has_parameter, bool has_state) {
  for (const form::Symbol& symbol : form::symbols(value.components)) {
    const auto field = std::ranges::find(fields, symbol.name, &Field::name);
    if (field == fields.end() || (field->is_state ? has_state : has_parameter)) continue;
    throw InputError(fmt::format("{}: this holds {}, so it needs the {}", value.origin, symbol.name,
                                 field->is_state ? "state" : "parameter"));
  }
}

void require_nodes(const Field& field) {
  if (field.regions.empty()) return;
  throw InputError(fmt::format("{} has a value for each region, or one for all, so it has no nodes", field.name));
}

}  // namespace

Array Problem::coordinates(const std::string& name) const {
  Array result;
  take_turn([&] {
    require_nodes(parts_->field(name));
    result = to_array(parts_->whole_model().model.node_coordinates(name), parts_->setup.problem().mesh.dimension);
  });
  return result;
}

Array Problem::evaluate(const Value& expression, const Array& points, NumbersView parameter, NumbersView state) const {
  Array result;
  take_turn([&] {
    const form::Scope& scope = parts_->setup.file().scope;
    const TomlValue document = to_document(expression);
    const Setting given(document, "expression");
    const FieldValue value{form::parse(read_plain_source(given), scope).entries(), given.origin()};
    require_given(value, fields(), !parameter.empty(), !state.empty());
    if (!parameter.empty()) require_finite_vector(parameter, parameter_dofs(), "the parameter");
    if (!state.empty()) require_finite_vector(state, state_dofs(), "the state");
    const std::vector<Point> places = to_points(points, scope.dimension);

    const NumberedModel& whole = parts_->whole_model();
    const Vector at = parameter.empty() ? whole.model.prior().mean() : whole.parameters().scatter(parameter);
    const Vector solution = state.empty() ? Vector() : whole.states().scatter(state);
    const HostFields on_host = whole.model.to_host(at, state.empty() ? nullptr : &solution);
    result = {{places.size(), value.components.size()}, whole.model.plotter(places).on_grid(value, on_host)};
  });
  return result;
}

Numbers Problem::interpolate(const Value& value) const {
  return parts_->call([&] {
    const ProblemFile& file = parts_->setup.file();
    const PdeModel& model = parts_->setup.model();
    TomlValue document;
    std::vector<std::optional<Setting>> given;
    ParameterValue expressions = file.prior_mean();
    parts_->team.ranks().agree_on_errors([&] {
      document = to_document(value);
      given = value_of_each(Setting(document, "value"), file.model.parameters);
      for (std::size_t i = 0; i < given.size(); ++i) {
        const std::optional<Setting>& own = given[i];
        if (!own || own->is_node_function()) continue;
        expressions[i] =
            parameter_field_value(read_plain_source(*own), file.model.parameters[i].components, file.scope);
      }
    });
    Numbers whole = parts_->numbered()->parameters().gather(model.interpolate_parameter(expressions));
    for (std::size_t i = 0; i < given.size(); ++i) {
      const std::optional<Setting>& own = given[i];
      if (!own || !own->is_node_function()) continue;
      const Field& field = parts_->field(file.model.parameters[i].name);
      require_nodes(field);
      const std::vector<Point> nodes = model.node_coordinates(field.name);
      parts_->team.ranks().agree_on_errors([&] {
        std::ranges::copy(
            values_at_nodes(own->node_function(), nodes, file.scope.dimension, field.components, own->origin()),
            whole.begin() + field.offset);
      });
    }
    return whole;
  });
}

}  // namespace infem::api
