#pragma once

#include <cstdint>
#include <vector>

#include "model/inverse_problem.hpp"

namespace infem {

/// The bound at which an unknown is held. Its value is the sign of a step out of the set.
enum class Hold : std::int8_t { lower = -1, none = 0, upper = 1 };
using Holds = std::vector<Hold>;

/// The vectors within some bounds. It works on the host, once or twice for each solve of a linear system, and its
/// arrays are for this rank's owned unknowns. Nothing here communicates.
class FeasibleSet {
 public:
  explicit FeasibleSet(Bounds bounds) : bounds_(std::move(bounds)) {}

  /// The steps that lead from `origin` to a member.
  [[nodiscard]] FeasibleSet steps_from(const Vector& origin) const;
  [[nodiscard]] Vector nearest(const Vector& x) const;
  /// The member nearest to `origin` + `step`. A step that is on a bound of `steps_from` ends on one of these exactly.
  [[nodiscard]] Vector moved(const Vector& origin, const Vector& step) const;
  /// `x` with each held unknown on its bound.
  [[nodiscard]] Vector on_bounds(const Vector& x, const Holds& holds) const;

  /// The bounds that `x` lies on or beyond.
  [[nodiscard]] Holds touched_by(const Vector& x) const;
  /// Of `holds`, those against which `gradient` presses.
  [[nodiscard]] Holds pressed(Holds holds, const Vector& gradient) const;
  /// The least positive multiple of `direction` that takes one of these unknowns from `x` to a bound, or infinity.
  [[nodiscard]] double first_contact(const Vector& x, const Vector& direction) const;

 private:
  Bounds bounds_;
};

/// 1 where an unknown is not held, and else 0.
[[nodiscard]] Vector free_mask(const Holds& holds, const std::shared_ptr<const Layout>& layout);
/// Collective.
[[nodiscard]] bool differ(const Vector& a, Vector b);
/// Over all ranks. Collective.
[[nodiscard]] std::int64_t held_count(const Holds& holds, const Communicator& communicator);

}  // namespace infem
