#include "inference/optimisers/bounded_step.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace infem {
namespace {

// Exchanges may cycle, so they end after so many in a row that change no fewer unknowns than an earlier one.
constexpr int most_futile_exchanges = 5;
constexpr int most_faces = 100;

class BoundedMinimiser {
 public:
  BoundedMinimiser(const QuadraticModel& model, const FeasibleSet& steps, Holds& holds, double reduction)
      : model_(model),
        steps_(steps),
        holds_(holds),
        reduction_(reduction),
        communicator_(model.gradient.layout()->communicator()),
        best_{model.origin()} {}

  ModelStep run() {
    if (!exchange_holds() && best_.is_convex) descend_faces();
    return std::move(best_);
  }

 private:
  /// The primal-dual active set method, which moves whole stretches of the free boundary at once. Returns whether it
  /// settled.
  bool exchange_holds() {
    ModelPoint point = model_.origin();
    double last_value = std::numeric_limits<double>::infinity();
    std::int64_t fewest_changes = std::numeric_limits<std::int64_t>::max();
    for (int futile = 0; futile < most_futile_exchanges;) {
      point = minimum_on_face(changed_to(point, steps_.on_bounds(point.step, holds_)));
      if (!best_.is_convex) return false;
      ModelPoint feasible = changed_to(point, steps_.nearest(point.step));
      const std::int64_t changes = exchange_at(point);
      const bool has_settled = changes == 0 || (feasible.value <= (1 - reduction_) * point.value &&
                                                std::abs(point.value - last_value) <= -reduction_ * point.value);
      // Far from the minimum a face may be left that was better than the one on which the exchanges settle.
      if (feasible.value < best_.point.value) best_.point = std::move(feasible);
      if (has_settled) return best_.point.value < 0;
      futile = changes < fewest_changes ? 0 : futile + 1;
      fewest_changes = std::min(fewest_changes, changes);
      last_value = point.value;
    }
    return false;
  }

  /// Frees the unknowns that pull away from their bounds, and holds those that have crossed one. Returns their number.
  std::int64_t exchange_at(const ModelPoint& point) {
    const Holds crossed = steps_.touched_by(point.step), pressed = steps_.pressed(holds_, point.gradient);
    std::int64_t changes = 0;
    for (std::size_t i = 0; i < holds_.size(); ++i) {
      const Hold next = holds_[i] == Hold::none ? crossed[i] : pressed[i];
      changes += std::exchange(holds_[i], next) != next ? 1 : 0;
    }
    return communicator_.sum(changes);
  }

  /// Stays within the bounds and lowers the model each time, so it cannot cycle, but it may gain one bound at a time.
  /// It frees unknowns only at the minimum of a face.
  void descend_faces() {
    ModelPoint& point = best_.point;
    bool is_at_minimum = true;
    double last_minimum = 0;
    for (int face = 0; face < most_faces; ++face) {
      holds_ = steps_.touched_by(point.step);
      if (is_at_minimum) {
        holds_ = steps_.pressed(std::move(holds_), point.gradient);
        last_minimum = point.value;
      }
      ModelPoint minimum = minimum_on_face(point);
      if (!best_.is_convex) return;
      is_at_minimum = !differ(minimum.step, steps_.nearest(minimum.step));
      if (!is_at_minimum) minimum = search_projected_path(point, std::move(minimum.step));
      if (minimum.value <= point.value) point = std::move(minimum);
      if (is_at_minimum && last_minimum - point.value <= -reduction_ * point.value) break;
    }
    holds_ = steps_.touched_by(point.step);
  }

  /// Backtracks along the projection of the line to `target`. Up to its first bend that leads downhill.
  [[nodiscard]] ModelPoint search_projected_path(const ModelPoint& from, Vector target) const {
    Vector& direction = target;
    direction.add(-1, from.step);
    const double first_bend = (1 + 1e-12) * communicator_.min(steps_.first_contact(from.step, direction));
    for (double length = 1;; length = std::max(length / 4, first_bend)) {
      Vector move = direction;
      move.scale(length);
      ModelPoint trial = model_.at(steps_.moved(from.step, move));
      move = trial.step;
      move.add(-1, from.step);
      const double slope = dot(from.gradient, move);
      if (trial.value <= from.value + 0.01 * std::min(0.0, slope)) return trial;
      if (length <= first_bend) return lowest_between(from, std::move(trial), slope);
    }
  }

  /// On the line from `from`, where the model has this `slope`, to a point that is no lower.
  [[nodiscard]] static ModelPoint lowest_between(const ModelPoint& from, ModelPoint to, double slope) {
    if (!(slope < 0)) return from;
    const double share = -slope / (2 * (to.value - from.value - slope));
    for (Vector ModelPoint::* part : {&ModelPoint::step, &ModelPoint::gradient}) {
      (to.*part).add(-1, from.*part);
      (to.*part).combine(1, from.*part, share);
    }
    to.value = from.value + share * slope / 2;
    return to;
  }

  [[nodiscard]] ModelPoint minimum_on_face(ModelPoint start) {
    const Vector free = free_mask(holds_, start.step.layout());
    ModelDescent descent(model_, std::move(start), held_count(holds_, communicator_) > 0 ? &free : nullptr);
    best_.is_convex = descent.finish(reduction_);
    return std::move(descent.point());
  }

  /// Spares the product if the step is the same.
  [[nodiscard]] ModelPoint changed_to(const ModelPoint& point, Vector step) const {
    return differ(point.step, step) ? model_.at(std::move(step)) : point;
  }

  const QuadraticModel& model_;
  const FeasibleSet& steps_;
  Holds& holds_;
  double reduction_;
  const Communicator& communicator_;
  ModelStep best_;
};

}  // namespace

ModelStep minimise_within(const QuadraticModel& model, const FeasibleSet& steps, Holds& holds, double reduction) {
  return BoundedMinimiser(model, steps, holds, reduction).run();
}

}  // namespace infem
