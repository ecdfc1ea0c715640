#include "solvers/systems/system_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/interruption.hpp"
#include "solvers/systems/direct_system.hpp"
#include "solvers/systems/iterative_system.hpp"
#include "solvers/systems/singularity.hpp"
#include "solvers/systems/system_counts.hpp"

namespace infem {
namespace {

class FieldwiseSolver;

class FieldwisePlan final : public SystemPlan, public std::enable_shared_from_this<FieldwisePlan> {
 public:
  FieldwisePlan(std::shared_ptr<const SystemForm> form, SolverPlan::Options options, Reporter& reporter);

  [[nodiscard]] std::string description() const override {
    if (direct_) return "sparse direct";
    return fmt::format("{} with {}", IterativeSystem::takes_cg(*form_) ? "CG" : "GMRES", setup_->description(tactics_));
  }
  [[nodiscard]] bool is_direct() const override { return direct_; }
  [[nodiscard]] std::size_t block_width() const override { return direct_ ? direct_block_width : 1; }
  [[nodiscard]] std::shared_ptr<Device> device() const override { return direct_ ? cpu_device() : options_.device; }
  [[nodiscard]] std::shared_ptr<const OperatorSolver> solver(SystemOperator system) override;

 private:
  friend class FieldwiseSolver;

  /// Those that may be better than the present ones. Collective.
  [[nodiscard]] std::vector<Tactics> other_tactics() const;

  std::shared_ptr<const SystemForm> form_;
  SystemStructure structure_;
  SolverPlan::Options options_;
  Reporter& reporter_;
  bool direct_ = false, fits_direct_ = false;
  std::optional<SystemSetup> setup_;
  AnalysisCache analysis_;
  Tactics tactics_;
  bool is_known_regular_ = false;
  int patience_ = 400;    // iterations of a solve that gives up early; it grows with what the others take
  double slow_pace_ = 8;  // in iterations a digit; beyond it, other tactics are tried
};

/// The factors or the preconditioner are made at the first solve.
class FieldwiseSolver final : public OperatorSolver {
 public:
  FieldwiseSolver(std::shared_ptr<FieldwisePlan> plan, SystemOperator system)
      : plan_(std::move(plan)), system_(std::move(system)) {}

  [[nodiscard]] std::vector<Vector> solve(std::span<const Vector> loads, const SolveOptions& options) const override;

 private:
  using Stop = KrylovResult::Stop;

  /// As many as the plan's `block_width`.
  [[nodiscard]] std::vector<Vector> solve_block(std::span<const Vector> loads, const SolveOptions& options) const;
  [[nodiscard]] std::vector<Vector> solve_directly(std::span<const Vector> loads, bool transposed) const;
  [[nodiscard]] Vector solve_iteratively(const Vector& load, const SolveOptions& options) const;
  [[nodiscard]] std::unique_ptr<const IterativeSystem>& iterative(bool transposed) const;
  /// With the best tactics that it finds. Throws SolveError unless it converges.
  [[nodiscard]] KrylovResult iterate(const Vector& load, bool transposed, KrylovOptions options) const;
  /// Keeps both result and tactics of a solve that costs less.
  void try_other_tactics(const Vector& load, bool transposed, const KrylovOptions& options, KrylovResult& result) const;

  std::shared_ptr<FieldwisePlan> plan_;
  SystemOperator system_;
  mutable std::optional<DirectSystem> direct_;
  mutable std::array<std::unique_ptr<const IterativeSystem>, 2> iterative_;  // of the system and its transpose
};

/// Of an iteration, with its share of the set-up, against the first tactics.
double relative_cost(const Tactics& tactics) {
  return 1 + (tactics.commutes ? 0.35 : 0) + (tactics.has_amg_below_order_one ? 0.4 : 0);
}

FieldwisePlan::FieldwisePlan(std::shared_ptr<const SystemForm> form, SolverPlan::Options options, Reporter& reporter)
    : form_(std::move(form)), structure_(*form_), options_(std::move(options)), reporter_(reporter) {
  SystemCounts counts;
  counts.dimension = form_->spaces().geometry->mesh()->dimension;
  for (const SystemField& field : form_->fields()) {
    if (field.unknowns->is_constant()) continue;
    counts.fields.push_back({.unknowns = static_cast<double>(field.unknowns->layout()->map().global_size())});
  }
  // In 3D a pressure has so few of the unknowns that BFBT pays sooner.
  if (counts.dimension == 3) slow_pace_ /= 2;
  const double limit = system_direct_limit(counts.dimension);
  fits_direct_ = counts.unknowns() <= limit;
  direct_ = starts_direct(options_, counts);
  const std::string size =
      fmt::format("the direct solver takes systems of at most {:.0f} unknowns in {}D, and {} has {:.0f}", limit,
                  counts.dimension, options_.name, counts.unknowns());
  if (direct_ && !fits_direct_) throw ResourceError(size + "; set solver.kind = \"auto\"");
  const bool is_off_host = options_.device != cpu_device();
  if (direct_ && is_off_host) {
    reporter_.warning(fmt::format("solver.kind = \"direct\" solves {} on the host, not through {}", options_.name,
                                  options_.device->backend()));
  }
  if (direct_) return;
  if (const auto bare = std::ranges::find(structure_.methods, FieldMethod::none); bare != structure_.methods.end()) {
    const std::string reason = fmt::format(
        "no iterative solver suits {}, since the equation of {} neither holds that field nor constrains "
        "another",
        options_.name, form_->fields()[bare - structure_.methods.begin()].unknowns->name());
    if (!fits_direct_) throw ResourceError(reason + "; " + size);
    if (options_.kind != SolverKind::automatic) throw InputError(reason + "; set solver.kind = \"direct\"");
    reporter_.note(reason + "; the sparse direct solver takes it, on the host");
    direct_ = true;
    return;
  }
  if (is_off_host && structure_.uses(FieldMethod::auxiliary)) {
    reporter_.warning(fmt::format("hypre's AMS and ADS run on the host alone, so {} is solved there, not through {}",
                                  options_.name, options_.device->backend()));
    options_.device = cpu_device();
  }
  setup_.emplace(*form_, structure_, options_.kind, options_.device);
}

std::shared_ptr<const OperatorSolver> FieldwisePlan::solver(SystemOperator system) {
  return std::make_shared<FieldwiseSolver>(shared_from_this(), std::move(system));
}

std::vector<Tactics> FieldwisePlan::other_tactics() const {
  const bool can_commute =
      !tactics_.commutes && std::ranges::any_of(structure_.order, [&](auto i) { return setup_->can_commute(i); });
  const bool can_move_to_amg = !tactics_.has_amg_below_order_one && setup_->can_move_to_amg();
  std::vector<Tactics> others;
  if (can_commute) others.push_back({true, tactics_.has_amg_below_order_one});
  if (can_move_to_amg) others.push_back({tactics_.commutes, true});
  if (can_commute && can_move_to_amg) others.push_back({true, true});
  return others;
}

std::vector<Vector> FieldwiseSolver::solve(std::span<const Vector> loads, const SolveOptions& options) const {
  std::vector<Vector> solutions;
  SolveOptions own = options;
  own.transposed = options.transposed && !plan_->form_->is_symmetric();
  while (solutions.size() < loads.size()) {
    const auto block = loads.subspan(solutions.size(), std::min(plan_->block_width(), loads.size() - solutions.size()));
    stop_if_interrupted(block.front().layout()->communicator());
    plan_->counters_.solves += std::ssize(block);
    if (options.guess != nullptr) own.guess = options.guess + solutions.size();
    try {
      std::ranges::move(solve_block(block, own), std::back_inserter(solutions));
    } catch (const SolveError& error) {
      throw SolveError(fmt::format("{}: {}", plan_->options_.name, error.what()));
    }
  }
  return solutions;
}

std::vector<Vector> FieldwiseSolver::solve_block(std::span<const Vector> loads, const SolveOptions& options) const {
  for (const Vector& load : loads) {
    if (!std::isfinite(largest_magnitude(load))) throw SolveError("the solve overflowed");
  }
  if (plan_->direct_) return solve_directly(loads, options.transposed);
  try {
    std::vector<Vector> solutions;
    solutions.push_back(solve_iteratively(loads.front(), options));
    return solutions;
  } catch (const SingularSystem&) {
    throw;
  } catch (const SolveError& error) {
    if (options.give_up_early || !plan_->fits_direct_) throw;
    if (plan_->options_.kind != SolverKind::automatic)
      throw SolveError(fmt::format("{}; try solver.kind = \"direct\"", error.what()));
    auto solutions = solve_directly(loads, options.transposed);  // if that fails too, the plan was not at fault
    plan_->reporter_.warning(
        fmt::format("{}: {}; moving to the sparse direct solver, on the host", plan_->options_.name, error.what()));
    plan_->direct_ = true;
    return solutions;
  }
}

std::vector<Vector> FieldwiseSolver::solve_directly(std::span<const Vector> loads, bool transposed) const {
  iterative_ = {};
  if (!direct_) direct_.emplace(system_, plan_->structure_, plan_->analysis_);
  return direct_->solve(loads, transposed);
}

std::unique_ptr<const IterativeSystem>& FieldwiseSolver::iterative(bool transposed) const {
  auto& prepared = iterative_[transposed ? 1 : 0];
  if (prepared && prepared->tactics() != plan_->tactics_) prepared.reset();
  if (!prepared) prepared = std::make_unique<IterativeSystem>(*plan_->setup_, system_, transposed, plan_->tactics_);
  return prepared;
}

Vector FieldwiseSolver::solve_iteratively(const Vector& load, const SolveOptions& options) const {
  const auto copy = [](const Vector& x, const std::shared_ptr<const Layout>& layout) {
    Vector result = Vector::uninitialized(layout);
    result.assign(1, x);
    return result;
  };
  const bool transposed = options.transposed;
  // A singular system that the load happens to suit would get some solution, and no sign that there are others.
  if (!plan_->is_known_regular_ && !options.give_up_early) {
    const SolverStatus::Counters counted = plan_->counters_;
    try {
      const KrylovResult probe = iterate(iterative(transposed)->noise(), transposed, {.tolerance = 1e-6});
      iterative(transposed)->require_moderate(probe.solution);
    } catch (const SingularSystem&) {
      throw;
    } catch (const SolveError& error) {
      throw SolveError(fmt::format("{}, so the system is singular, indefinite or too hard for {}", error.what(),
                                   plan_->description()));
    }
    plan_->is_known_regular_ = true;
    plan_->counters_ = counted;
  }
  const auto& layout = plan_->setup_->layout();
  const Vector b = copy(load, layout), guess = options.guess != nullptr ? copy(*options.guess, layout) : Vector();
  const KrylovOptions krylov{options.tolerance, plan_->patience_, options.guess != nullptr ? &guess : nullptr};
  const KrylovResult result =
      options.give_up_early ? iterative(transposed)->solve(b, krylov) : iterate(b, transposed, krylov);
  plan_->counters_.iterations += result.iterations;
  if (result.stop != Stop::converged) throw SolveError(result.failure());
  return copy(result.solution, load.layout());
}

KrylovResult FieldwiseSolver::iterate(const Vector& load, bool transposed, KrylovOptions options) const {
  // As many iterations for each digit at any tolerance.
  const double digits = std::clamp(-std::log10(options.tolerance), 4.0, 12.0);
  options.max_iterations = static_cast<int>(50 * digits);
  KrylovResult result = iterative(transposed)->solve(load, options);
  const bool is_slow = result.stop == Stop::stalled || (result.stop == Stop::converged && result.iterations >= 24);
  if (is_slow && result.pace() > plan_->slow_pace_) try_other_tactics(load, transposed, options, result);
  // With no safer solver to turn to, a slow solve is better than none.
  if (result.stop == Stop::stalled && (plan_->options_.kind != SolverKind::automatic || !plan_->fits_direct_)) {
    const KrylovResult first = std::move(result);
    result = iterative(transposed)->solve(load, {options.tolerance, 6 * options.max_iterations, &first.solution});
    result.iterations += first.iterations;
  }
  if (result.stop != Stop::converged) throw SolveError(result.failure());
  if (result.iterations >= 20 && result.reduction < 0.1)
    plan_->patience_ = std::max(plan_->patience_, static_cast<int>(3 * 12 * result.pace()));
  return result;
}

void FieldwiseSolver::try_other_tactics(const Vector& load, bool transposed, const KrylovOptions& options,
                                        KrylovResult& result) const {
  const Tactics first = plan_->tactics_;
  const std::string before =
      fmt::format("{}{}", result.stop == Stop::stalled ? "a stall after " : "", result.iterations);
  int spent = result.iterations;
  for (const Tactics& tactics : plan_->other_tactics()) {
    const double cost = relative_cost(tactics) / relative_cost(plan_->tactics_);
    KrylovOptions limited = options;
    if (result.stop == Stop::converged) {
      if (result.pace() <= plan_->slow_pace_) break;
      limited.max_iterations = static_cast<int>(result.iterations / cost) + 1;
    }
    auto other = std::make_unique<const IterativeSystem>(*plan_->setup_, system_, transposed, tactics);
    KrylovResult attempt = other->solve(load, limited);
    spent += attempt.iterations;
    const bool is_less_stalled = result.stop == Stop::stalled && attempt.pace() * cost < result.pace() / 2;
    if (attempt.stop != Stop::converged && !(attempt.stop == Stop::stalled && is_less_stalled)) continue;
    plan_->tactics_ = tactics;
    iterative_[transposed ? 1 : 0] = std::move(other);
    result = std::move(attempt);
  }
  plan_->slow_pace_ = std::max(plan_->slow_pace_, 2 * std::min(result.pace(), 25.0));
  plan_->setup_->keep_only(plan_->tactics_);
  if (plan_->tactics_ != first && result.stop == Stop::converged) {
    plan_->reporter_.note(fmt::format("{}: moving to {}, which took {} iterations against {}", plan_->options_.name,
                                      plan_->description(), result.iterations, before));
  }
  plan_->counters_.iterations += spent - result.iterations;
}

}  // namespace

std::shared_ptr<SystemPlan> SystemPlan::make(std::shared_ptr<const SystemForm> form, SolverPlan::Options options,
                                             Reporter& reporter) {
  return std::make_shared<FieldwisePlan>(std::move(form), std::move(options), reporter);
}

}  // namespace infem
