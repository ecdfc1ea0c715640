#include <utility>

#include "model/survey/cohort.hpp"

namespace infem {

void Cohort::Columns::add(std::size_t member, const Weights& of_readings) {
  members.push_back(member);
  weights.push_back(&of_readings);
  loads.emplace_back();
}

StepFields Cohort::arrive(const Sensing& sensing, Columns& columns, int step, const Snapshot& before,
                          const Snapshot& after) const {
  StepFields fields = fields_of(columns.members, step, before, after);
  for (std::size_t i = 0; i < columns.members.size(); ++i) {
    sensing.add_transpose({members_[columns.members[i]], step, fields.ats[i]}, *columns.weights[i], columns.loads[i]);
  }
  return fields;
}

std::vector<Adjoint> Cohort::solve_adjoints(std::span<Loads> loads, int step, const FieldValues& at,
                                            const SolveOptions& options) const {
  std::vector<Vector> on_state;
  for (Loads& load : loads) on_state.push_back(pde().state_space().take(load));
  return pde().solve_adjoints(*solver(step, at), at, std::move(on_state), options);
}

Cohort::Adjoints Cohort::step_back(Columns& columns, int step, const StepFields& fields,
                                   const SolveOptions& options) const {
  auto adjoints =
      std::make_shared<std::vector<Adjoint>>(solve_adjoints(columns.loads, step, fields.ats.front(), options));
  pde().add_gradients(columns.loads, fields.ats, *adjoints);
  for (Loads& loads : columns.loads) shift_levels(loads, pde().variables());
  return adjoints;
}

void Cohort::add_gradient(const Sensing& sensing, const Weights& weights, Loads& sum, bool for_hessian) {
  const int last = last_step(sensing);
  if (last < 0) return;
  Columns columns;
  for (const std::size_t member : all_members()) columns.add(member, weights);

  SolveOptions options{.tolerance = common_.tolerance, .give_up_early = common_.is_trial};
  std::vector<Vector> side_by_side;
  if (adjoint_guesses_ && members_.size() == 1) {
    options.guess = &adjoint_guesses_->front().values;
  } else if (adjoint_guesses_ && !pde().solver_plan().is_direct()) {
    std::ranges::transform(*adjoint_guesses_, std::back_inserter(side_by_side), &Adjoint::values);
    options.guess = side_by_side.data();
  }

  // Those of a steady PDE are the next parameter's guesses too.
  std::vector<Adjoints> kept(!survey().time || (for_hessian && common_.storage.keeps_adjoints) ? last + 1 : 0);
  initial_reactions_.clear();
  states().walk_backwards(last, [&](int step, const Snapshot& before, const Snapshot& after) {
    const StepFields fields = arrive(sensing, columns, step, before, after);
    if (step > 0) {
      Adjoints adjoints = step_back(columns, step, fields, options);
      if (!kept.empty()) kept[step] = std::move(adjoints);
      return;
    }
    for (std::size_t i = 0; i < members_.size(); ++i) {
      initial_reactions_.push_back(survey().initial.pull_back(columns.loads[i], fields.ats[i]));
      sum.add(std::move(columns.loads[i]));
    }
  });
  adjoints_ = std::move(kept);
  adjoint_guesses_.reset();
}

void Cohort::add_gradients(const Sensing& sensing, std::span<const Weights> weights, std::span<Loads> sums,
                           double tolerance) {
  Columns columns;
  int last = -1;
  for (const Weights& of_readings : weights) {
    for (const std::size_t member : all_members()) {
      const int own_last = sensing.schedule().last_step(members_[member], of_readings);
      if (own_last >= 0) columns.add(member, of_readings);
      last = std::max(last, own_last);
    }
  }
  if (last < 0) return;
  states().walk_backwards(last, [&](int step, const Snapshot& before, const Snapshot& after) {
    const StepFields fields = arrive(sensing, columns, step, before, after);
    if (step > 0) {
      step_back(columns, step, fields, {.tolerance = tolerance});
      return;
    }
    for (std::size_t i = 0; i < columns.members.size(); ++i) {
      survey().initial.pull_back(columns.loads[i], fields.ats[i]);
      sums[columns.weights[i] - weights.data()].add(std::move(columns.loads[i]));
    }
  });
}

StepFields Cohort::tangent_fields(std::span<const Carriers> directions, int step, const Snapshot& before,
                                  const Snapshot& after) const {
  const std::size_t width = members_.size();
  StepFields fields = fields_of(all_members(directions.size()), step, before, after);
  for (std::size_t column = 0; column < fields.ats.size(); ++column) {
    directions[column / width].bind(fields.ats[column], increment_name);
    if (before.size() > width) fields.bind_before(column, before[width + column], increment_name);
    if (after.size() > width) fields.bind_after(column, after[width + column], increment_name);
  }
  return fields;
}

Snapshot Cohort::advance_tangents(std::span<const Carriers> directions, int step, const Snapshot& before,
                                  double tolerance) {
  const auto width = std::ssize(members_);
  Snapshot after = states().keeps_all() ? states().at(step) : advance(step, {before.begin(), before.begin() + width});
  const StepFields fields = tangent_fields(directions, step, before, after);
  for (Vector& increment : pde().solve_increments(*solver(step, fields.ats.front()), fields.ats, tolerance)) {
    after.push_back(after_step(before[after.size()], std::move(increment)));
  }
  return after;
}

Cohort::Tangents Cohort::add_increments(const Sensing& sensing, std::span<const Carriers> directions,
                                        std::span<Weights> increments, double tolerance, bool for_hessian) {
  const std::size_t width = members_.size();
  Snapshot first = states().at(0);
  {
    const StepFields fields = tangent_fields(directions, 0, {}, {});
    for (const FieldValues& at : fields.ats) first.push_back(survey().initial.increments(at));
  }
  Tangents tangents(std::move(first), last_step(sensing), for_hessian ? common_.storage.tangent_slots : 1,
                    [this, directions, tolerance](int step, const Snapshot& before) {
                      return advance_tangents(directions, step, before, tolerance);
                    });
  tangents.walk_forwards([&](int step, const Snapshot& /*before*/, const Snapshot& after) {
    const auto reads = [&](int experiment) { return !sensing.schedule().shares(experiment, step).empty(); };
    if (std::ranges::none_of(members_, reads)) return;
    const StepFields fields = tangent_fields(directions, step, {}, after);
    for (std::size_t i = 0; i < fields.ats.size(); ++i) {
      sensing.add_increments({members_[i % width], step, fields.ats[i]}, increments[i / width]);
    }
  });
  return tangents;
}

void Cohort::add_hessian_actions(const Sensing& sensing, const Weights& weights, std::span<const Carriers> directions,
                                 Tangents& tangents, std::span<const Weights> responses, std::span<Loads> sums,
                                 double tolerance) {
  const std::size_t width = members_.size();
  Columns of_gradient;  // whose adjoints are solved for again, if there was no room for them
  for (const std::size_t member : all_members()) of_gradient.add(member, weights);
  std::vector<Loads> loads(directions.size() * width);

  tangents.walk_backwards(last_step(sensing), [&](int step, const Snapshot& before, const Snapshot& after) {
    const StepFields fields = tangent_fields(directions, step, before, after);
    for (std::size_t i = 0; i < loads.size(); ++i) {
      const Moment moment{members_[i % width], step, fields.ats[i]};
      sensing.add_transpose(moment, responses[i / width], loads[i]);
      sensing.add_curvature(moment, weights, loads[i]);
      if (step > 0) continue;
      survey().initial.pull_back(loads[i], moment.at);
      survey().initial.add_curvature(loads[i], moment.at, initial_reactions_[i % width]);
      sums[i / width].add(std::move(loads[i]));
    }
    if (step == 0) return;
    const Adjoints of_members = !adjoints_.empty()
                                    ? adjoints_[step]
                                    : step_back(of_gradient, step, arrive(sensing, of_gradient, step, before, after),
                                                {.tolerance = common_.tolerance});
    std::vector<const Adjoint*> adjoints;
    for (const std::size_t member : all_members(directions.size())) adjoints.push_back(&(*of_members)[member]);
    pde().add_second_order_loads(loads, fields.ats, adjoints);
    pde().add_hessian_actions(loads, fields.ats, adjoints,
                              solve_adjoints(loads, step, fields.ats.front(), {.tolerance = tolerance}));
    for (Loads& load : loads) shift_levels(load, pde().variables());
  });
}

}  // namespace infem
