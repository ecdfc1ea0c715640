#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/hessian_choice.hpp"
#include "inference/optimisers/optimisers.hpp"
#include "inference/optimisers/search.hpp"

namespace infem {
namespace {

/// A stretch of CG's path, which leads ever further out in the norm of R and ever lower in the model.
struct PathLeg {
  Vector start, direction;
  double value = 0, slope = 0, curvature = 0;                  // of the model, at the start and along the direction
  double start_square = 0, product = 0, direction_square = 0;  // in R

  [[nodiscard]] double square_at(double t) const { return start_square + t * (2 * product + t * direction_square); }
  [[nodiscard]] double value_at(double t) const { return value + t * (slope + t * curvature / 2); }
  /// The multiple of the direction at the model's minimum along it, or at the `radius` if that comes first.
  [[nodiscard]] double end_within(double radius) const {
    const double room = std::max(0.0, radius * radius - start_square);
    const double to_radius = room / (product + std::sqrt(product * product + direction_square * room));
    return curvature > 0 ? std::min(to_radius, -slope / curvature) : to_radius;
  }
};

class TrustRegion {
 public:
  TrustRegion(const InverseProblem& problem, const MapOptions& options)
      : options_(options),
        search_(problem, options),
        choice_(options.gauss_newton_iterations),
        prior_(problem.prior().hessian_at(search_.parameter(), HessianKind::full)),
        // Every better point is within this distance of the prior's mean.
        radius_(std::sqrt(2 * search_.current().cost())) {}

  MapResult run() {
    if (OptimiserMemory* memory = options_.memory) {
      if (memory->saved != nullptr && memory->saved->has(radius_name)) {
        radius_ = memory->saved->number(radius_name);
        choice_.restore(*memory->saved);
      }
      memory->write = [this](StateWriter& writer) {
        writer.number(radius_name, radius_);
        choice_.save(writer, search_.steps());
      };
    }
    return search_.run({"trust-region", 3, [this] { return step(); }});
  }

 private:
  static constexpr const char* radius_name = "trust_region/radius";
  static constexpr int most_trials = 40;
  // Of the true change of the cost over the model's.
  static constexpr double least_ratio = 1e-4, poor_ratio = 0.25, good_ratio = 0.75;

  /// A step that is refused ends earlier on the same path, which costs no Hessian action.
  std::optional<Move> step() {
    const HessianKind kind = choice_.next(search_.steps(), search_.gradient_norm());
    std::vector<PathLeg> path = follow_cg(kind);
    double first_length = 0;
    for (int trials = 0; trials < most_trials && !path.empty(); ++trials) {
      while (path.size() > 1 && path.back().start_square >= radius_ * radius_) path.pop_back();
      const PathLeg& leg = path.back();
      const double t = leg.end_within(radius_), length = std::sqrt(leg.square_at(t));
      if (trials == 0) first_length = length;
      Vector step = leg.start;
      step.add(t, leg.direction);
      std::optional<Search::Trial> trial = search_.try_step(step);
      const double ratio = trial ? trial->change / leg.value_at(t) : 0;
      const bool is_accepted = ratio > least_ratio && search_.slope_at(trial->point, step);
      if (!is_accepted || ratio < poor_ratio) {
        radius_ = length / (is_accepted ? 2 : 4);
      } else if (ratio > good_ratio) {
        radius_ = std::max(radius_, 2 * length);
      }
      if (!is_accepted) continue;
      choice_.record_step(search_.current().cost(), trial->point.cost());
      if (kind == HessianKind::full && trials > 0) choice_.record_failure(search_.steps(), search_.gradient_norm());
      return Move{std::move(trial->point), length / first_length, kind};
    }
    return std::nullopt;
  }

  /// To the radius, to a direction without positive curvature, or to the model's minimum. Of the legs before the last
  /// it keeps one for each doubling of the distance.
  [[nodiscard]] std::vector<PathLeg> follow_cg(HessianKind kind) {
    const MisfitHessian misfit(*search_.current().point(), kind);
    const QuadraticModel model = search_.newton_model(misfit, prior_);
    ModelDescent descent(model, model.origin());
    std::vector<PathLeg> path;
    while (auto direction = descent.next_direction(search_.reduction())) {
      const ModelPoint& point = descent.point();
      const Vector precision_product = prior_.multiply(direction->downhill);
      PathLeg leg{.start = point.step,
                  .direction = direction->downhill,
                  .value = point.value,
                  .slope = direction->slope,
                  .curvature = direction->curvature,
                  .start_square = path.empty() ? 0 : path.back().square_at(path.back().end_within(radius_)),
                  .product = dot(point.step, precision_product),
                  .direction_square = dot(direction->downhill, precision_product)};
      if (path.size() > 2 && leg.start_square < 4 * path[path.size() - 2].start_square) path.pop_back();
      const bool is_last = leg.curvature <= 0 || leg.square_at(-leg.slope / leg.curvature) >= radius_ * radius_;
      path.push_back(std::move(leg));
      if (is_last) break;
      descent.follow(std::move(*direction));
    }
    return path;
  }

  const MapOptions& options_;
  Search search_;
  HessianChoice choice_;
  PriorHessian prior_;
  double radius_;
};

}  // namespace

MapResult run_trust_region(const InverseProblem& problem, const MapOptions& options) {
  return TrustRegion(problem, options).run();
}

}  // namespace infem
