#include "model/time/initial_state.hpp"

#include <algorithm>
#include <utility>

#include "form/time_derivative.hpp"

namespace infem {
namespace {

/// At t = -steps_back step, to first order.
FieldValue extrapolated_start(const StateDescription& state, double steps_back, double step) {
  FieldValue value = state.initial.value_or(FieldValue{std::vector<form::Expr>(state.components), state.origin});
  if (steps_back == 0 || !state.initial_rate) return value;
  for (std::size_t i = 0; i < value.components.size(); ++i) {
    value.components[i] = value.components[i] - steps_back * step * state.initial_rate->components[i];
  }
  value.origin = state.initial_rate->origin;
  return value;
}

std::vector<Rule> rules_everywhere(const FieldUnknowns& field, const FieldValue& value) {
  if (field.vector_space()) return {{value, sites_in_cells(*field.vector_space()), false, true}};
  std::vector<Rule> rules;
  for (int i = 0; const form::Expr& component : value.components) {
    rules.push_back({{{component}, value.origin}, sites_in_cells(field.carrier()->space(), i++), false, true});
  }
  return rules;
}

}  // namespace

InitialState::InitialState(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                           const Pde& pde)
    : pde_(pde), history_(description.history()) {
  if (!description.time) return;
  const StateSpace& space = pde.state_space();
  for (int level = 0; level < (description.time->is_second_order() ? 2 : 1); ++level) {
    MovingEntries moving(space);
    Vector fixed = space.join([&](std::size_t i) {
      const FieldUnknowns& field = space[i];
      if (field.is_constant()) return Vector(field.layout());
      const FieldValue value = extrapolated_start(description.states[i], level, description.time->step());
      parameters.require_defined(value, nullptr);
      if (!is_moving(value, mesh, pde.variables()))
        return Vector::from_host(field.layout(), owned_values(mesh, field, value));
      const std::vector<Rule> rules = rules_everywhere(field, value);
      const std::vector<Claim> claims = claim_entries(mesh, field.layout()->map(), rules);
      for (int number = 0; const Rule& rule : rules) {
        moving.add(i, sites_won(mesh.mesh(), rule, number++, claims), rule.value, mesh, pde.variables());
      }
      return Vector(field.layout());
    });
    levels_.push_back({std::make_shared<Vector>(std::move(fixed)), std::move(moving)});
  }
}

// The first step of BDF2 gives its second level no weight.
Levels InitialState::both(const std::function<std::shared_ptr<const Vector>(const Level&)>& make) const {
  Levels result;
  std::ranges::transform(levels_, result.begin(), make);
  if (history_ > std::ssize(levels_)) result[1] = result[0];
  return result;
}

Levels InitialState::values(const FieldValues& at) const {
  const bool is_first = !std::exchange(is_checked_, true);
  return both([&](const Level& level) -> std::shared_ptr<const Vector> {
    if (level.moving.empty()) return level.fixed;
    if (is_first) level.moving.require_finite(at);
    auto state = std::make_shared<Vector>(level.moving.jump(*level.fixed, at));
    state->add(1, *level.fixed);
    return state;
  });
}

Levels InitialState::increments(const FieldValues& at) const {
  return both([&](const Level& level) { return std::make_shared<Vector>(level.moving.increment(at)); });
}

Reactions InitialState::pull_back(Loads& loads, const FieldValues& at) const {
  Reactions all;
  for (int i = 0; i < history_; ++i) {
    const Vector load = pde_.state_space().take(loads);
    shift_levels(loads, pde_.variables());
    if (i >= std::ssize(levels_)) break;
    Reactions reactions = levels_[i].moving.reactions(load);
    levels_[i].moving.add_transpose(loads, at, reactions);
    std::ranges::move(reactions, std::back_inserter(all));
  }
  return all;
}

void InitialState::add_curvature(Loads& loads, const FieldValues& at, const Reactions& reactions) const {
  std::size_t first = 0;
  for (const Level& level : levels_) {
    level.moving.add_curvature(loads, at, std::span(reactions).subspan(first, level.moving.rule_count()));
    first += level.moving.rule_count();
  }
}

void shift_levels(Loads& loads, const Variables& variables) {
  if (variables.earlier.empty()) return;
  for (const std::string& state : variables.states) {
    loads.move(form::level_name(state, 1), state);
    loads.move(form::level_name(state, 2), form::level_name(state, 1));
  }
}

}  // namespace infem
