#include "study/field_output.hpp"

namespace infem {
namespace {

FieldValue itself(const FieldDescription& field) {
  return {form::field_value(field.name, field.components).entries(), field.name};
}

}  // namespace

FieldOutput::FieldOutput(const PdeModel& model, const ProblemFile& file, ResultFiles& files)
    : model_(model), file_(file), files_(files), plotter_(model.plotter(file.output.grid)) {
  if (!files_.has_written()) files_.start(plotter_.mesh());
}

void FieldOutput::add(const std::string& field, const std::string& suffix, const FieldValue& value,
                      const HostFields& fields, bool on_grid) {
  const std::string name = field + suffix;
  const PlotValues values = plotter_.on_mesh(value, fields);
  files_.add_field(name, values);
  files_.report().add_field(plotter_, field, suffix, values);
  if (on_grid && !file_.output.grid.empty()) files_.add_grid_column({name, plotter_.on_grid(value, fields)});
}

void FieldOutput::add_parameters(const std::string& suffix, const HostFields& fields, bool on_grid) {
  for (const ParameterDescription& parameter : file_.model.parameters) {
    if (!parameter.is_constant()) add(parameter.name, suffix, itself(parameter), fields, on_grid && !parameter.faces);
  }
}

void FieldOutput::add_parameters(const std::string& suffix, const Vector& parameter, bool on_grid) {
  add_parameters(suffix, model_.to_host(parameter, nullptr), on_grid);
}

void FieldOutput::add_solution(const std::string& suffix, const Vector& parameter, const Vector& state) {
  const HostFields fields = model_.to_host(parameter, &state);
  add_parameters(suffix, fields, true);
  for (const StateDescription& state_field : file_.model.pde.states) {
    add(state_field.name, suffix, itself(state_field), fields, true);
  }
  for (const auto& [name, value] : file_.output.fields) add(name, suffix, value, fields, true);
}

}  // namespace infem
