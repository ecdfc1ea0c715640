#include "model/time/trajectory.hpp"

#include <algorithm>
#include <utility>

namespace infem {
namespace {

/// How many snapshots can be had in reverse with so many checkpoints, if no step is taken over `repeats` times.
double reversible_count(int checkpoints, int repeats) {
  double count = repeats < 0 ? 0 : 1;
  for (int i = 1; i <= repeats; ++i) count = count * (checkpoints + i) / i;
  return count;
}

/// How far the next checkpoint lies from the first of `count` snapshots, which is one of the `checkpoints`.
int checkpoint_distance(int count, int checkpoints) {
  if (checkpoints == 1) return count - 1;
  int repeats = 1;
  while (reversible_count(checkpoints, repeats) < count) ++repeats;
  const double beyond_the_rest = count - reversible_count(checkpoints - 1, repeats);
  return static_cast<int>(std::max({1.0, reversible_count(checkpoints, repeats - 2), beyond_the_rest}));
}

}  // namespace

Trajectory::Trajectory(Snapshot start, int steps, int slots, Advance advance)
    : steps_(steps), slots_(slots), advance_(std::move(advance)), kept_{{0, std::move(start)}} {}

Snapshot Trajectory::reach(int target, const Visit& visit) {
  if (keeps_all() && target < std::ssize(kept_)) return kept_[target].snapshot;
  if (target == steps_ && !end_.empty() && !visit) return end_;
  while (kept_.back().step > target) kept_.pop_back();
  auto [step, snapshot] = kept_.back();
  while (step < target) {
    const int free_slots = slots_ - static_cast<int>(kept_.size());
    for (const int stop = step + checkpoint_distance(target - step + 1, free_slots + 1); step < stop;) {
      Snapshot next = advance_(++step, snapshot);
      if (visit) visit(step, snapshot, next);
      snapshot = std::move(next);
    }
    if (free_slots > 0) kept_.push_back({step, snapshot});
  }
  if (target == steps_ && end_.empty()) end_ = snapshot;
  return snapshot;
}

void Trajectory::walk_forwards(const Visit& visit) {
  if (!keeps_all()) kept_.resize(1);
  visit(0, {}, kept_.front().snapshot);
  for (std::size_t i = 1; i < kept_.size(); ++i) visit(kept_[i].step, kept_[i - 1].snapshot, kept_[i].snapshot);
  reach(steps_, visit);
}

void Trajectory::walk_backwards(int last, const Visit& visit) {
  Snapshot after = at(last);
  for (int step = last; step > 0; --step) {
    Snapshot before = at(step - 1);
    visit(step, before, after);
    after = std::move(before);
  }
  visit(0, {}, after);
}

}  // namespace infem
