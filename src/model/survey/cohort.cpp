#include "model/survey/cohort.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "infem/errors.hpp"
#include "model/survey/stability.hpp"

namespace infem {

int Cohort::last_step(const Sensing& sensing) const {
  int last = -1;
  for (const int experiment : members_) last = std::max(last, sensing.schedule().last_step(experiment));
  return last;
}

std::vector<std::size_t> Cohort::all_members(std::size_t times) const {
  std::vector<std::size_t> all(times * members_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = i % members_.size();
  return all;
}

StepFields Cohort::fields_of(std::span<const std::size_t> members, int step, const Snapshot& before,
                             const Snapshot& after) const {
  std::vector<int> experiments;
  for (const std::size_t member : members) experiments.push_back(members_[member]);
  StepFields fields(survey(), common_.parameters, experiments, step);
  for (std::size_t column = 0; column < members.size(); ++column) {
    if (!before.empty()) fields.bind_before(column, before[members[column]]);
    if (!after.empty()) fields.bind_after(column, after[members[column]]);
  }
  return fields;
}

std::shared_ptr<const OperatorSolver>& Cohort::solver_slot(int step) const {
  const OperatorSharing& sharing = survey().sharing;
  return (*common_.solvers)[{sharing.classes[members_.front()], sharing.step_key(step)}];
}

std::shared_ptr<const OperatorSolver> Cohort::solver(int step, const FieldValues& at_solution) const {
  auto& slot = solver_slot(step);
  if (!slot) slot = pde().jacobian_at(at_solution);
  return slot;
}

Levels Cohort::after_step(const Levels& before, Vector state) const {
  return {std::make_shared<Vector>(std::move(state)), before[1] ? before[0] : nullptr};
}

std::string Cohort::occasion(int step) const {
  const std::string& name = survey().experiments[members_.front()].name;
  std::string words;
  if (!name.empty()) {
    words = fmt::format("in the experiment {}{}", name, members_.size() > 1 ? " or one with its operator" : "");
  }
  if (const auto& time = survey().time) {
    words +=
        fmt::format("{}at step {} of {}, t = {:.6g}", words.empty() ? "" : ", ", step, time->steps, time->at(step));
  }
  return words;
}

void Cohort::start_from(const Cohort& nearby) {
  if (survey().time || nearby.members_ != members_) return;
  if (nearby.states_) state_guesses_ = nearby.states_->known_end();
  adjoint_guesses_ = nearby.adjoints_.empty() ? nearby.adjoint_guesses_ : nearby.adjoints_.back();
}

Snapshot Cohort::start() const {
  Snapshot snapshot;
  const StepFields fields = fields_of(all_members(), 0, {}, {});
  for (const FieldValues& at : fields.ats) snapshot.push_back(survey().initial.values(at));
  return snapshot;
}

Trajectory& Cohort::states() {
  if (states_) return *states_;
  require_stable_step(survey(), common_.parameters, members_);
  return states_.emplace(start(), survey().steps(), common_.storage.slots,
                         [this](int step, const Snapshot& before) { return advance(step, before); });
}

Snapshot Cohort::advance(int step, const Snapshot& before) {
  const StepFields fields = fields_of(all_members(), step, before, {});
  Snapshot from = step > 1 ? before : std::exchange(state_guesses_, {});
  for (std::size_t i = 0; step == 1 && !survey().has_own_first_guess && i < before.size(); ++i) {
    from.push_back({std::make_shared<Vector>(pde().with_fixed_entries(fields.ats[i], *before[i][0])), nullptr});
  }
  std::vector<const Vector*> guesses;
  for (const Levels& levels : from) guesses.push_back(levels[0].get());

  auto& slot = solver_slot(step);
  ForwardSolutions solutions;
  try {
    solutions =
        pde().solve(fields.ats, guesses, slot, {.tolerance = common_.tolerance, .give_up_early = common_.is_trial});
  } catch (const SolveError& error) {
    if (occasion(step).empty()) throw;
    throw SolveError(fmt::format("{} ({})", error.what(), occasion(step)));
  }
  slot = solutions.jacobian;
  Snapshot after;
  for (Vector& state : solutions.states) after.push_back(after_step(before[after.size()], std::move(state)));
  return after;
}

void Cohort::add_readings(const Sensing& sensing, std::span<double> readings) {
  if (last_step(sensing) < 0) return;
  states().walk_forwards([&](int step, const Snapshot& /*before*/, const Snapshot& after) {
    const auto reads = [&](int experiment) { return !sensing.schedule().shares(experiment, step).empty(); };
    if (std::ranges::none_of(members_, reads)) return;
    const StepFields fields = fields_of(all_members(), step, {}, after);
    for (std::size_t i = 0; i < members_.size(); ++i) sensing.add_values({members_[i], step, fields.ats[i]}, readings);
  });
  require_finite_end();
}

void Cohort::require_finite_end() {
  const std::optional<TimeDescription>& time = survey().time;
  if (!time) return;
  for (const Levels& levels : states().at(time->steps)) {
    if (std::isfinite(largest_magnitude(*levels[0]))) continue;
    throw SolveError(fmt::format(
        "{}: the state is not finite {}; look for a term that has no value at some time, or take more steps",
        time->origin, occasion(time->steps)));
  }
}

}  // namespace infem
