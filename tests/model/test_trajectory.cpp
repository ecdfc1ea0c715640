#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

#include "model/time/trajectory.hpp"

namespace infem {
namespace {

/// The fewest steps that give each of `count` snapshots in reverse, from the first of them, by trying every choice.
int fewest_steps(int count, int slots) {
  std::vector<int> fewest(count + 1);
  for (int n = 1; n <= count; ++n) fewest[n] = n * (n - 1) / 2;
  for (int room = 2; room <= slots; ++room) {
    const std::vector<int> with_less = fewest;
    for (int n = 2; n <= count; ++n) {
      for (int k = 1; k < n; ++k) fewest[n] = std::min(fewest[n], k + with_less[n - k] + fewest[k]);
    }
  }
  return fewest[count];
}

TEST_CASE("a trajectory gives each snapshot in reverse, in the fewest steps that its room allows") {
  for (const int steps : {1, 2, 7, 30, 101}) {
    for (const int slots : {1, 2, 3, 5, 12, 200}) {
      CAPTURE(steps);
      CAPTURE(slots);
      // A snapshot has a column for each step so far, and a vector that tells how long it lives.
      std::vector<std::weak_ptr<const Vector>> made;
      const auto snapshot_at = [&](int step) {
        Snapshot snapshot(step + 1);
        made.emplace_back(snapshot[0][0] = std::make_shared<Vector>());
        return snapshot;
      };
      Trajectory trajectory(snapshot_at(0), steps, slots, [&](int step, const Snapshot& before) {
        REQUIRE(std::ssize(before) == step);
        return snapshot_at(step);
      });
      int next = 0;
      trajectory.walk_forwards([&](int step, const Snapshot&, const Snapshot&) { CHECK(step == next++); });
      trajectory.walk_backwards(steps, [&](int step, const Snapshot& before, const Snapshot& after) {
        CHECK((step == --next && std::ssize(before) == step && std::ssize(after) == step + 1));
        CHECK(std::ranges::count_if(made, [](const auto& one) { return !one.expired(); }) <= slots + 3);
      });
      CHECK(next == 0);
      CHECK(std::ssize(made) - 1 <= fewest_steps(steps + 1, slots));
    }
  }
}

}  // namespace
}  // namespace infem
