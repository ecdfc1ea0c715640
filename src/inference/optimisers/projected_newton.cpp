#include <algorithm>
#include <array>
#include <utility>

#include "inference/hessian_choice.hpp"
#include "inference/optimisers/optimisers.hpp"
#include "inference/optimisers/step_length.hpp"

namespace infem {
namespace {

class ProjectedNewton {
 public:
  ProjectedNewton(const InverseProblem& problem, const MapOptions& options)
      : problem_(problem),
        options_(options),
        search_(problem, options),
        choice_(options.gauss_newton_iterations),
        prior_(problem.prior().hessian_at(search_.parameter(), HessianKind::gauss_newton)) {}

  MapResult run() {
    if (OptimiserMemory* memory = options_.memory) {
      if (memory->saved != nullptr) choice_.restore(*memory->saved);
      memory->write = [this](StateWriter& writer) { choice_.save(writer, search_.steps()); };
    }
    const char* name = problem_.prior().is_quadratic() ? "projected-newton" : "primal-dual-newton";
    return search_.run({name, prior_.moved_to ? 8 : 3, [this] { return step(); }});
  }

 private:
  std::optional<Move> step() {
    const int actions_before = search_.hessian_actions();
    std::optional<Move> move;
    if (choice_.next(search_.steps(), search_.gradient_norm()) == HessianKind::full) {
      move = newton_step(HessianKind::full);
      // Newton's own steps crawl along a curved valley.
      if (!move || !move->is_whole) choice_.record_failure(search_.steps(), search_.gradient_norm());
    }
    if (!move) move = newton_step(HessianKind::gauss_newton);
    if (!move) return move;
    recent_costs_[search_.steps() % recent_costs_.size()] = search_.current().cost();
    latest_actions_ = search_.hessian_actions() - actions_before;
    choice_.record_step(search_.current().cost(), move->to.cost());
    if (prior_.moved_to) prior_ = prior_.moved_to(move->to.point()->parameter());
    return move;
  }

  std::optional<Move> newton_step(HessianKind kind) {
    const MisfitHessian misfit = misfit_hessian(kind);
    ModelStep found = search_.minimise(search_.newton_model(misfit, prior_), search_.reduction());
    if (!found.is_convex && kind == HessianKind::full) return std::nullopt;
    // Only a misfit of the user's can make the Gauss-Newton Hessian indefinite. The prior's alone still leads downhill.
    if (!found.is_convex && found.point.value >= 0) {
      found = search_.minimise({search_.gradient(), prior_.multiply, prior_}, search_.reduction());
    }
    std::optional<Move> move =
        find_step_length(search_, found.point.step, {.bends_with = &prior_, .allowance = allowance()});
    if (move) move->hessian = kind;
    return move;
  }

  /// A primal-dual step may overshoot a kink, from which the flux learns. Shortened steps teach it nothing, and crawl.
  /// So it need only improve on the worst of the last few iterates (Grippo, Lampariello and Lucidi).
  [[nodiscard]] double allowance() const {
    const double cost = search_.current().cost();
    return prior_.moved_to ? std::clamp(std::ranges::max(recent_costs_) - cost, 0.0, 1e-3 * cost) : 0;
  }

  /// From the sensitivities, where the last step shows that they take fewer solves.
  [[nodiscard]] MisfitHessian misfit_hessian(HessianKind kind) const {
    const Linearization& point = *search_.current().point();
    const std::int64_t data = problem_.data_count();
    const bool saves_solves =
        problem_.is_least_squares() && data > 0 && data < 2 * latest_actions_ &&
        std::cmp_less_equal(data, 2 * kept_pairs(static_cast<double>(point.parameter().global_size())));
    if (options_.plain || kind == HessianKind::full || !saves_solves) return {point, kind};
    return {problem_, point, search_.action_tolerance()};
  }

  const InverseProblem& problem_;
  const MapOptions& options_;
  Search search_;
  HessianChoice choice_;
  PriorHessian prior_;
  std::array<double, 6> recent_costs_{};
  int latest_actions_ = 0;
};

}  // namespace

MapResult run_projected_newton(const InverseProblem& problem, const MapOptions& options) {
  return ProjectedNewton(problem, options).run();
}

}  // namespace infem
