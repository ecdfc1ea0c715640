// Continuation from coarse levels to the problem itself. Newton-CG on one level is in newton_cg.cpp.
#include "inference/map_point.hpp"

#include <utility>

#include "base/errors.hpp"
#include "base/stopwatch.hpp"
#include "inference/newton_cg.hpp"
#include "inference/newton_system.hpp"

namespace infem {
namespace {

// What is left to gain after such a step is mostly less than the levels' costs differ by.
constexpr double enough_coarse_gain = 0.03;

/// The minimum of the finer prior's term plus the coarse misfit's quadratic model. The interpolant alone would have
/// kinks, which that prior charges dearly for.
Vector carry_up(const Linearization& point, const CoarseLevel& level, const InverseProblem& finer,
                const CoarseHessian& hessian) {
  if (level.has_same_parameters()) return point.parameter();
  Vector deviation = point.parameter();
  deviation.add(-1, level.problem->prior().mean());
  Vector start = level.prolong(deviation);
  Vector gradient = finer.apply_mass(level.prolong(level.problem->solve_mass(point.misfit_gradient())));
  gradient.add(1, finer.prior().apply_precision(start));
  hessian.discount(gradient);
  start.add(-1, finer.prior().apply_covariance(gradient, 1e-10));
  start.add(1, finer.prior().mean());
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
    const bool renew =
        !link.hessian || link.hessian->hessian_actions() * level.relative_cost < 0.5 * result.cg_iterations;
    if (renew) link.hessian.emplace(level, *result.point, result.informed_directions);
    hessian = std::move(link.hessian);
    hessian->refine(level, finer);
    Vector start = carry_up(*result.point, level, finer, *hessian);

    double seconds = clock.seconds();
    for (const CoarseRun& coarser : runs_) seconds -= coarser.seconds;
    runs_.push_back({.state_dofs = level.state_dofs,
                     .cost = result.cost,
                     .newton_iterations = result.newton_iterations,
                     .cg_iterations = result.cg_iterations,
                     .preconditioner_actions = renew ? hessian->hessian_actions() : 0,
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
