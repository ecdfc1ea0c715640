#include "model/survey/step_fields.hpp"

#include "form/time_derivative.hpp"
#include "model/time/schemes.hpp"

namespace infem {

StepFields::StepFields(const Survey& survey, const FieldValues& parameters, std::span<const int> experiments, int step)
    : ats(experiments.size(), parameters), survey_(survey) {
  for (std::size_t column = 0; column < experiments.size(); ++column) {
    for (const auto& [name, value] : survey.experiments[experiments[column]].constants) set(column, name, value);
    if (!survey.time) continue;
    set(column, form::time_name, survey.time->at(step));
    set(column, first_step_name, step == 1 ? 1 : 0);
  }
}

void StepFields::set(std::size_t column, const std::string& name, double value) {
  if (survey_.mesh->geometry()->known(name) == nullptr) return;  // no expression holds it
  const auto [entry, is_new] = constants_.try_emplace({name, value});
  if (is_new) entry->second = survey_.mesh->uniform(name, value);
  ats[column][name] = &entry->second;
}

void StepFields::bind_before(std::size_t column, const Levels& levels, const Alias& alias) {
  for (int level = 1; level < form::time_levels; ++level) bind(column, levels[level - 1], level, alias);
}

void StepFields::bind(std::size_t column, const std::shared_ptr<const Vector>& state, int level, const Alias& alias) {
  if (!state) return;
  const auto [entry, is_new] = carriers_.try_emplace(state);
  if (is_new) entry->second = survey_.pde.state_space().carriers(*state);
  entry->second.bind(ats[column], [&](const std::string& field) {
    const std::string name = level == 0 ? field : form::level_name(field, level);
    return alias ? alias(name) : name;
  });
}

}  // namespace infem
