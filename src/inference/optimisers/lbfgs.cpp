#include <algorithm>
#include <limits>
#include <utility>

#include "inference/optimisers/optimisers.hpp"
#include "inference/optimisers/secants.hpp"
#include "inference/optimisers/step_length.hpp"

namespace infem {
namespace {

class Lbfgs {
 public:
  Lbfgs(const InverseProblem& problem, const MapOptions& options)
      : options_(options),
        search_(problem, options),
        prior_(problem.prior().hessian_at(search_.parameter(), HessianKind::full)) {}

  MapResult run() {
    if (OptimiserMemory* memory = options_.memory) {
      if (memory->saved != nullptr) secants_.restore(*memory->saved);
      memory->write = [this](StateWriter& writer) { secants_.save(writer); };
    }
    // Its gradient does not fall at each step.
    constexpr int most_idle_steps = 40;
    return search_.run({"lbfgs", most_idle_steps, [this] { return step(); }});
  }

 private:
  std::optional<Move> step() {
    std::optional<Move> move = try_step();
    if (!move && !secants_.empty()) {
      secants_ = {};
      move = try_step();
    }
    if (!move) return move;
    Vector step = move->to.point()->parameter(), change = move->to.gradient();
    step.add(-1, search_.parameter());
    change.add(-1, search_.gradient());
    Vector prior_change = prior_.multiply(step);
    secants_.add(std::move(step), std::move(change), std::move(prior_change));
    return move;
  }

  std::optional<Move> try_step() {
    const Vector direction = downhill();
    // No parabola with this slope that stays positive has its minimum further on.
    const double reach = 2 * search_.current().cost() / -dot(search_.gradient(), direction);
    const double longest = search_.has_bounds() ? 1 : std::numeric_limits<double>::infinity();
    return find_step_length(search_, direction, {std::min(1.0, reach), longest});
  }

  [[nodiscard]] Vector downhill() {
    if (search_.has_bounds()) {
      constexpr double reduction = 0.03;
      return search_.minimise({search_.gradient(), secants_.product(prior_.multiply), prior_}, reduction).point.step;
    }
    Vector direction = secants_.solve(search_.gradient(), prior_.inverse(nullptr));
    direction.scale(-1);
    return direction;
  }

  const MapOptions& options_;
  Search search_;
  PriorHessian prior_;
  Secants secants_;
};

}  // namespace

MapResult run_lbfgs(const InverseProblem& problem, const MapOptions& options) { return Lbfgs(problem, options).run(); }

}  // namespace infem
