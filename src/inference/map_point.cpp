// Continuation from coarse levels to the problem itself. Newton-CG on one level is in newton_cg.cpp.
#include "inference/map_point.hpp"

#include <utility>

#include "base/stopwatch.hpp"
#include "infem/errors.hpp"
#include "inference/newton_cg.hpp"
#include "inference/newton_system.hpp"

namespace infem {
namespace {

// What is left to gain after such a step is mostly less than the levels' costs differ by.
constexpr double enough_coarse_gain = 0.03;

// Up to so many informed directions, a coarse Hessian costs too little to be worth a fine solve that tests the level.
constexpr int few_directions = 40;
// A Hessian that lacks more than this is worse than none.
constexpr double largest_missing_curvature = 20;

/// Of the parameter's deviation from the prior mean.
Vector interpolant(const Linearization& point, const CoarseLevel& level) {
  Vector deviation = point.parameter();
  deviation.add(-1, level.problem->prior().mean());
  return level.has_same_parameters() ? deviation : level.prolong(deviation);
}

/// Whether the level's error in the readings is within three times their noise. If not, its Hessian is worse than none.
bool explains_data(const Linearization& point, const CoarseLevel& level, const InverseProblem& finer) {
  Vector parameter = finer.prior().mean();
  parameter.add(1, interpolant(point, level));
  const double misfit = finer.linearize(std::move(parameter), {.trial = true, .tolerance = 1e-8})->misfit();
  return 2 * (misfit - point.misfit()) < 9.0 * static_cast<double>(finer.data_count());
}

/// The minimum of the finer prior's term plus the coarse misfit's quadratic model, if there is one. The interpolant
/// alone has kinks, which that prior charges dearly for.
Vector carry_up(const Linearization& point, const CoarseLevel& level, const InverseProblem& finer,
                const std::optional<CoarseHessian>& hessian) {
  Vector start = finer.prior().mean();
  const Vector deviation = interpolant(point, level);
  start.add(1, deviation);
  if (!hessian || level.has_same_parameters()) return start;
  Vector gradient = finer.apply_mass(level.prolong(level.problem->solve_mass(point.misfit_gradient())));
  gradient.add(1, finer.prior().apply_precision(deviation));
  hessian->discount(gradient);
  start.add(-1 / (1 + hessian->missing_curvature()), finer.prior().apply_covariance(gradient, 1e-10));
  return start;
}

class LevelSequence {
 public:
  LevelSequence(const MapOptions& options, const std::vector<CoarseLevel>& levels)
      : options_(options), levels_(levels) {}

  MapResult run(const InverseProblem& problem) {
    LevelLink link;
    if (options_.uses_coarse_levels()) link.find_start = [&] { return start_from(0, problem, link.hessian); };
    MapResult result = run_newton_cg(problem, options_, link);
    result.coarse_runs = std::move(runs_);
    return result;
  }

 private:
  /// Solves a level, and gives the next `finer` problem its start and its preconditioner.
  std::optional<Vector> start_from(std::size_t index, const InverseProblem& finer,
                                   std::optional<CoarseHessian>& hessian) {
    if (index == levels_.size()) return std::nullopt;
    const Stopwatch clock;
    const CoarseLevel& level = levels_[index];
    LevelLink link{.find_start = {}, .hessian = {}, .enough_gain = enough_coarse_gain};
    link.find_start = [&] { return start_from(index + 1, *level.problem, link.hessian); };
    MapOptions options;
    options.rel_tolerance = options_.rel_tolerance;
    options.max_iterations = options_.max_iterations;
    options.gauss_newton_iterations = options_.gauss_newton_iterations;
    MapResult result;
    try {
      result = run_newton_cg(*level.problem, options, link);
    } catch (const InputError&) {  // which shows at the first solve, and which the finer problem does not have
      return std::nullopt;
    }

    // A Hessian from this level saves about half of the iterations that the last one needed here.
    bool renew = !link.hessian || link.hessian->hessian_actions() * level.relative_cost < 0.5 * result.cg_iterations;
    if (renew && result.informed_directions > few_directions && !explains_data(*result.point, level, finer)) {
      renew = false;
      link.hessian.reset();
    }
    if (renew) link.hessian.emplace(level, *result.point, result.informed_directions);
    const int preconditioner_actions = renew ? link.hessian->hessian_actions() : 0;
    if (link.hessian && link.hessian->missing_curvature() > largest_missing_curvature) link.hessian.reset();
    hessian = std::move(link.hessian);
    if (hessian) hessian->refine(level, finer);
    Vector start = carry_up(*result.point, level, finer, hessian);

    double seconds = clock.seconds();
    for (const CoarseRun& coarser : runs_) seconds -= coarser.seconds;
    runs_.push_back({.state_dofs = level.state_dofs,
                     .cost = result.cost,
                     .newton_iterations = result.newton_iterations,
                     .cg_iterations = result.cg_iterations,
                     .preconditioner_actions = preconditioner_actions,
                     .seconds = seconds});
    return start;
  }

  const MapOptions& options_;
  const std::vector<CoarseLevel>& levels_;
  std::vector<CoarseRun> runs_;
};

}  // namespace

MapResult find_map_point(const InverseProblem& problem, const MapOptions& options,
                         const std::vector<CoarseLevel>& levels) {
  return LevelSequence(options, levels).run(problem);
}

double map_vector_count(double parameter_dofs) { return NewtonSystem::vector_count(parameter_dofs) + 8; }

}  // namespace infem
