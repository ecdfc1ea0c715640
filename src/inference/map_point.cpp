// Continuation from coarse levels to the problem itself. Newton-CG on one level is in newton_cg.cpp.
#include "inference/map_point.hpp"

#include <utility>

#include "base/stopwatch.hpp"
#include "infem/errors.hpp"
#include "inference/approach.hpp"
#include "inference/map_journal.hpp"
#include "inference/newton_cg.hpp"
#include "inference/newton_system.hpp"
#include "inference/optimisers/optimisers.hpp"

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

/// On one level, by the method that suits.
MapResult optimise(const InverseProblem& problem, const MapOptions& options, LevelLink& link) {
  const Prior& prior = problem.prior();
  if (options.method == MapMethod::lbfgs && prior.is_quadratic()) return run_lbfgs(problem, options);
  if (!prior.is_gaussian()) return run_projected_newton(problem, options);
  if (options.method == MapMethod::trust_region) return run_trust_region(problem, options);
  return run_newton_cg(problem, options, link);
}

/// Its levels have a depth: 0 for the problem itself, and one more than its index for a coarse one.
class LevelSequence {
 public:
  LevelSequence(const InverseProblem& problem, const MapOptions& options, const std::vector<CoarseLevel>& levels,
                MapJournal& journal)
      : problem_(problem),
        options_(options),
        levels_(levels.data(), options.uses_coarse_levels() ? levels.size() : 0),
        journal_(journal) {}

  MapResult run() {
    LevelLink link;
    if (options_.uses_coarse_levels()) link.find_start = [&] { return start_from(0, problem_, link.hessian); };
    MapResult result = solve(0, options_, link);
    result.coarse_runs = std::move(runs_);
    return result;
  }

 private:
  [[nodiscard]] const InverseProblem& problem_at(std::size_t depth) const {
    return depth == 0 ? problem_ : *levels_[depth - 1].problem;
  }
  [[nodiscard]] std::int64_t dofs_at(std::size_t depth) const { return depth == 0 ? 0 : levels_[depth - 1].state_dofs; }
  /// The coarsest level that is as fine as one of an earlier run, whose ranks may have had other levels.
  [[nodiscard]] std::size_t depth_of(std::int64_t dofs) const {
    std::size_t depth = 0;
    while (dofs > 0 && depth < levels_.size() && levels_[depth].state_dofs >= dofs) ++depth;
    return depth;
  }

  /// As a parameter of the problem itself.
  [[nodiscard]] Vector lift(Vector parameter, std::size_t depth) const {
    for (; depth > 0; --depth) {
      const CoarseLevel& level = levels_[depth - 1];
      if (level.has_same_parameters()) continue;
      parameter.add(-1, level.problem->prior().mean());
      parameter = level.prolong(parameter);
      parameter.add(1, problem_at(depth - 1).prior().mean());
    }
    return parameter;
  }

  /// The L2 projection, which undoes `lift`.
  [[nodiscard]] Vector lower(Vector parameter, std::size_t depth) const {
    for (std::size_t above = 0; above < depth; ++above) {
      const CoarseLevel& level = levels_[above];
      if (level.has_same_parameters()) continue;
      parameter.add(-1, problem_at(above).prior().mean());
      parameter = level.problem->solve_mass(level.prolong_transpose(problem_at(above).apply_mass(parameter)));
      parameter.add(1, level.problem->prior().mean());
    }
    return parameter;
  }

  /// The preconditioner that an earlier run had at `depth`, made again at its iterate.
  std::optional<CoarseHessian> earlier_hessian(const SearchPosition& earlier, std::size_t depth) {
    hessian_depth_ = depth_of(earlier.hessian_level);
    hessian_pairs_ = earlier.hessian_pairs;
    if (hessian_depth_ <= depth) return std::nullopt;
    try {
      const auto point = approach(problem_at(hessian_depth_), lower(earlier.parameter, hessian_depth_));
      CoarseHessian hessian(levels_[hessian_depth_ - 1], *point, hessian_pairs_);
      for (std::size_t at = hessian_depth_; at > depth; --at) hessian.refine(levels_[at - 1], problem_at(at - 1));
      return hessian;
    } catch (const SolveError&) {
      return std::nullopt;
    }
  }

  /// On the level where an earlier run stopped, its iterate takes the place of all coarser ones.
  MapResult solve(std::size_t depth, MapOptions options, LevelLink& link) {
    const SearchPosition* earlier = journal_.earlier();
    const bool is_resumed = earlier != nullptr && depth_of(earlier->level) == depth;
    if (is_resumed) {
      runs_ = earlier->coarse_runs;
      options.start = lower(earlier->parameter, depth);
      link.hessian = earlier_hessian(*earlier, depth);
    }
    const auto locate = [&](const Vector& parameter) {
      return SearchPosition{.level = dofs_at(depth),
                            .parameter = lift(parameter, depth),
                            .coarse_runs = runs_,
                            .hessian_level = link.hessian ? dofs_at(hessian_depth_) : 0,
                            .hessian_pairs = hessian_pairs_};
    };
    return journal_.follow(std::move(options), is_resumed && earlier->level == dofs_at(depth), locate,
                           [&](const MapOptions& followed) { return optimise(problem_at(depth), followed, link); });
  }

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
      result = solve(index + 1, options, link);
    } catch (const InputError&) {  // which shows at the first solve, and which the finer problem does not have
      return std::nullopt;
    }

    // A Hessian from this level saves about half of the iterations that the last one needed here.
    bool renew = !link.hessian || link.hessian->hessian_actions() * level.relative_cost < 0.5 * result.cg_iterations;
    if (renew && result.informed_directions > few_directions && !explains_data(*result.point, level, finer)) {
      renew = false;
      link.hessian.reset();
    }
    if (renew) {
      hessian_depth_ = index + 1;
      hessian_pairs_ = result.informed_directions;
      link.hessian.emplace(level, *result.point, hessian_pairs_);
    }
    const int preconditioner_actions = renew ? link.hessian->hessian_actions() : 0;
    if (link.hessian && link.hessian->missing_curvature() > largest_missing_curvature) link.hessian.reset();
    hessian = std::move(link.hessian);
    if (hessian) hessian->refine(level, finer);
    Vector start = carry_up(*result.point, level, finer, hessian);

    const double seconds = clock.seconds() - coarser_seconds_;
    coarser_seconds_ += seconds;
    runs_.push_back({.state_dofs = level.state_dofs,
                     .cost = result.cost,
                     .newton_iterations = result.newton_iterations,
                     .cg_iterations = result.cg_iterations,
                     .preconditioner_actions = preconditioner_actions,
                     .seconds = seconds});
    return start;
  }

  const InverseProblem& problem_;
  const MapOptions& options_;
  std::span<const CoarseLevel> levels_;
  MapJournal& journal_;
  std::vector<CoarseRun> runs_;
  double coarser_seconds_ = 0;
  std::size_t hessian_depth_ = 0;
  int hessian_pairs_ = 0;
};

}  // namespace

MapResult find_map_point(const InverseProblem& problem, const MapOptions& options,
                         const std::vector<CoarseLevel>& levels, Checkpoints& checkpoints) {
  MapJournal journal(checkpoints);
  try {
    MapResult result = LevelSequence(problem, options, levels, journal).run();
    journal.finish(result, options);
    return result;
  } catch (const Interrupted&) {
    journal.flush();
    throw;
  }
}

double map_vector_count(double parameter_dofs) { return NewtonSystem::vector_count(parameter_dofs) + 8; }

}  // namespace infem
