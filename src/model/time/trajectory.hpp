#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "device/vector.hpp"

namespace infem {

/// A state, and the one before it if the next step reads that too.
using Levels = std::array<std::shared_ptr<const Vector>, 2>;
/// All that the next step needs, for each column of a block.
using Snapshot = std::vector<Levels>;

/// The snapshots after each step, of which only some are kept; the others are computed again when they are due. The
/// binomial choice of those (Griewank, 1992) takes the fewest steps for a walk from the end to the start.
class Trajectory {
 public:
  using Advance = std::function<Snapshot(int step, const Snapshot& before)>;
  /// At step 0, `before` is empty.
  using Visit = std::function<void(int step, const Snapshot& before, const Snapshot& after)>;

  /// `slots` is how many snapshots it may keep, the start included.
  Trajectory(Snapshot start, int steps, int slots, Advance advance);

  [[nodiscard]] bool keeps_all() const { return slots_ > steps_; }
  [[nodiscard]] Snapshot at(int step) { return reach(step, {}); }
  /// Empty until it has been reached.
  [[nodiscard]] const Snapshot& known_end() const { return end_; }
  /// From step 0 to the last.
  void walk_forwards(const Visit& visit);
  /// From step `last` to 0.
  void walk_backwards(int last, const Visit& visit);

 private:
  struct Checkpoint {
    int step;
    Snapshot snapshot;
  };
  Snapshot reach(int target, const Visit& visit);

  int steps_, slots_;
  Advance advance_;
  std::vector<Checkpoint> kept_;  // ascending
  Snapshot end_;                  // once it is known
};

}  // namespace infem
