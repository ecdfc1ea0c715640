#include "solvers/linear_solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/interruption.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

class Jacobi final : public Preconditioner {
 public:
  explicit Jacobi(Vector diagonal) : inverse_(std::move(diagonal)) {
    inverse_.device().invert_entries(inverse_.owned());
  }
  [[nodiscard]] Precision precision() const override { return inverse_.precision(); }
  [[nodiscard]] double scale() const override { return 1; }
  [[nodiscard]] std::vector<Vector> apply(std::span<const Vector> residuals) const override {
    std::vector<Vector> results = uninitialized_block(residuals.size(), inverse_.layout());
    for (std::size_t i = 0; i < results.size(); ++i) results[i].multiply_entries(1, inverse_, residuals[i], 0);
    return results;
  }

 private:
  Vector inverse_;
};

double unknowns(const OperatorPattern& pattern) {
  return static_cast<double>(pattern.space()->space().map->global_size());
}

bool fits_direct(const OperatorPattern& pattern) {
  return unknowns(pattern) <= direct_limit(pattern.space()->mesh().dimension);
}

/// The vectors themselves if they are on the device of `layout`, and else their copies in `storage`.
std::span<const Vector> on_device(std::span<const Vector> xs, const std::shared_ptr<const Layout>& layout,
                                  std::vector<Vector>& storage) {
  if (xs.front().layout()->device() == layout->device()) return xs;
  for (const Vector& x : xs) storage.push_back(Vector::from_host(layout, x.to_host()));
  return storage;
}

}  // namespace

bool starts_direct(const SolverPlan::Options& options, double unknowns, int dimension, bool symmetric, bool in_box) {
  if (options.kind != SolverKind::automatic || options.device != cpu_device())
    return options.kind == SolverKind::direct;
  // Multigrid's smoother is not made for strong advection, so without symmetry the safe choice holds for longer.
  if (in_box && symmetric) return unknowns <= (dimension == 2 ? 10'000 : 1'000);
  return unknowns <= (dimension == 2 ? 100'000 : 2'500);
}

double direct_limit(int dimension) {
  if (has_mumps()) return dimension == 2 ? 10'000'000 : 1'000'000;
  return dimension == 2 ? 1'500'000 : 70'000;
}

SolverPlan::SolverPlan(std::shared_ptr<const OperatorPattern> pattern, Options options, Reporter& reporter)
    : pattern_(std::move(pattern)),
      options_(std::move(options)),
      reporter_(reporter),
      amg_(options_.kind == SolverKind::amg ? Hierarchy::AmgBelow::first_level : Hierarchy::AmgBelow::coarsest_mesh) {
  const int dimension = pattern_->space()->mesh().dimension;
  direct_ = starts_direct(options_, unknowns(*pattern_), dimension, pattern_->is_symmetric(),
                          pattern_->space()->mesh().spacing.has_value());
  if (direct_ && !fits_direct(*pattern_)) {
    throw ResourceError(fmt::format(
        "the direct solver takes at most {:.0f} unknowns in {}D, and {} has {:.0f}; set solver.kind = \"auto\"",
        direct_limit(dimension), dimension, options_.name, unknowns(*pattern_)));
  }
  if (direct_ && options_.device != cpu_device()) {
    reporter_.warning(fmt::format("solver.kind = \"direct\" solves {} on the host, not through {}", options_.name,
                                  options_.device->backend()));
  }
}

std::string SolverPlan::description() const {
  if (direct_) return "sparse direct";
  const std::string method = pattern_->is_symmetric() ? "CG" : "GMRES";
  const auto& hierarchy = hierarchies_.front();
  if (hierarchy) return fmt::format("{} with multigrid ({})", method, hierarchy->description());
  return method + (options_.kind == SolverKind::amg ? " with AMG" : " with multigrid");
}

void SolverPlan::expect_few_solves(bool expects) const {
  constexpr double unknowns_of_cheap_factors = 2500;
  const Space& space = pattern_->space()->space();
  const bool suits_cycle = pattern_->is_symmetric() && space.mesh->spacing && space.components == 1;
  tries_cycle_first_ = expects && direct_ && options_.kind == SolverKind::automatic && suits_cycle &&
                       unknowns(*pattern_) > unknowns_of_cheap_factors &&
                       starts_direct(options_, unknowns(*pattern_), space.mesh->dimension, true, true);
}

// A block loses once its vectors outgrow the cache, unless it spares a sparse matrix its gathers. A GPU launches its
// kernels for each column, so it would gain nothing.
std::size_t SolverPlan::block_width() const {
  constexpr double cached_entries = 600'000;
  if (options_.device != cpu_device()) return 1;
  const double fitting = cached_entries * pattern_->space()->mesh().communicator.size() / unknowns(*pattern_);
  return static_cast<std::size_t>(
      std::clamp(fitting, multiplies_assembled(pattern_->space()->space()) ? 4.0 : 1.0, 8.0));
}

const Assembler& SolverPlan::assembler() { return assembler_ ? *assembler_ : assembler_.emplace(*pattern_); }

LinearSolver::LinearSolver(std::shared_ptr<SolverPlan> plan, StoredOperator stored)
    : plan_(std::move(plan)), stored_(std::move(stored)) {}

LinearSolver::LinearSolver(std::shared_ptr<SolverPlan> plan, StoredOperator stored,
                           std::shared_ptr<const Operator> matrix, std::shared_ptr<const Operator> transpose)
    : LinearSolver(std::move(plan), std::move(stored)) {
  iterative(false).matrix = std::move(matrix);
  if (!plan_->pattern_->is_symmetric()) iterative(true).matrix = std::move(transpose);
  stored_.reset();
}

std::vector<Vector> LinearSolver::multiply(std::span<const Vector> xs) const {
  if (xs.empty()) return {};
  std::vector<Vector> ys = uninitialized_block(xs.size(), xs.front().layout());
  stored_.value().apply_block(xs, ys, {});
  return ys;
}

std::vector<Vector> LinearSolver::solve(std::span<const Vector> loads, const SolveOptions& options) const {
  const std::size_t width = plan_->direct_ && stored_ ? direct_block_width : plan_->block_width();
  std::vector<Vector> solutions;
  for (std::size_t first = 0; first < loads.size(); first += width) {
    SolveOptions of_block = options;
    if (options.guess != nullptr) of_block.guess += first;
    std::ranges::move(solve_block(loads.subspan(first, std::min(width, loads.size() - first)), of_block),
                      std::back_inserter(solutions));
  }
  return solutions;
}

std::vector<Vector> LinearSolver::solve_block(std::span<const Vector> loads, const SolveOptions& options) const {
  stop_if_interrupted(loads.front().layout()->communicator());
  plan_->counters_.solves += std::ssize(loads);
  if (plan_->tries_cycle_first_ && options.give_up_early && stored_ && !factorization_) {
    try {
      return solve_iteratively(loads, options);
    } catch (const SolveError&) {
      iterative_ = {};
    }
  }
  try {
    return plan_->direct_ && stored_ ? solve_directly(loads, options.transposed) : solve_iteratively(loads, options);
  } catch (const SolveError& error) {
    const std::string message = fmt::format("{}: {}", plan_->options_.name, error.what());
    const bool has_no_cure = !stored_ || std::ranges::any_of(loads, [&](const Vector& b) {
      return !std::isfinite(largest_magnitude(b) + stored_->largest_coefficient());
    });
    if (plan_->direct_ || options.give_up_early || has_no_cure || !fits_direct(*plan_->pattern_)) {
      throw SolveError(message);
    }
    if (plan_->options_.kind != SolverKind::automatic) throw SolveError(message + "; try solver.kind = \"direct\"");
    plan_->reporter_.warning(message + "; moving to the sparse direct solver, on the host");
    plan_->direct_ = true;
    iterative_ = {};
    return solve_directly(loads, options.transposed);
  }
}

LinearSolver::Iterative& LinearSolver::iterative(bool transposed) const {
  std::optional<Iterative>& prepared = iterative_[transposed ? 1 : 0];
  const bool is_outdated = prepared && prepared->has_coarser_meshes && plan_->amg_ == Hierarchy::AmgBelow::order_one;
  if (prepared && !(is_outdated && stored_)) return *prepared;
  auto& pattern = plan_->solved_patterns_[transposed ? 1 : 0];
  if (!pattern) {
    pattern = plan_->pattern_;
    if (pattern->space()->device() != plan_->options_.device) pattern = pattern->on(plan_->options_.device);
    if (transposed) pattern = pattern->transposed();
  }
  const auto stored = std::make_shared<StoredOperator>(stored_.value().with_pattern(pattern));
  std::shared_ptr<const Preconditioner> preconditioner;
  bool has_coarser_meshes = false;
  if (plan_->options_.is_mass_matrix) {
    preconditioner = std::make_shared<Jacobi>(stored->diagonal());
  } else {
    auto& hierarchy = plan_->hierarchies_[transposed ? 1 : 0];
    if (!hierarchy) {
      hierarchy.emplace(*stored, plan_->amg_);
      if (!transposed && hierarchy->ends_in_amg() && plan_->options_.device != cpu_device()) {
        plan_->reporter_.note(fmt::format("AMG's levels for {} are set up on the host; its cycles run through {}",
                                          plan_->options_.name, plan_->options_.device->backend()));
      }
    }
    preconditioner = hierarchy->make_cycle(*stored);
    has_coarser_meshes = hierarchy->has_coarser_meshes();
  }
  if (!multiplies_assembled(pattern->space()->space()))
    return prepared.emplace(stored->layout(), stored, preconditioner, has_coarser_meshes);
  const auto matrix = std::make_shared<SparseMatrix>(plan_->assembler().assemble(*stored), plan_->options_.device);
  return prepared.emplace(stored->layout(), matrix, preconditioner);
}

void LinearSolver::try_amg(bool transposed, const Vector& b, const KrylovOptions& options, KrylovResult& result) const {
  using Stop = KrylovResult::Stop;
  const double pace = result.pace();
  const bool is_slow = result.stop == Stop::stalled || (result.stop == Stop::converged && result.iterations >= 20);
  if (!is_slow || !(pace > plan_->slow_pace_)) return;
  plan_->slow_pace_ = 2 * pace;
  Iterative& prepared = iterative(transposed);
  const auto& stored = dynamic_cast<const StoredOperator&>(*prepared.matrix);
  if (!has_room_for_amg(*stored.pattern()->space())) return;
  Hierarchy hierarchy(stored, Hierarchy::AmgBelow::order_one);
  const auto cycle = hierarchy.make_cycle(stored);
  KrylovResult other = std::move(
      (stored.pattern()->is_symmetric() ? conjugate_gradient : gmres)(stored, *cycle, {&b, 1}, options).front());
  plan_->counters_.iterations += other.iterations;
  // Its cycles cost more, and so does each new operator.
  if (other.stop != Stop::converged || (result.stop == Stop::converged && other.iterations > 0.6 * result.iterations))
    return;
  plan_->reporter_.note(fmt::format(
      "{}: coarser meshes do not resolve the coefficients or the advection; moving to AMG below order 1, which took {} "
      "iterations against {}{}",
      plan_->options_.name, other.iterations, result.stop == Stop::stalled ? "a stall after " : "", result.iterations));
  plan_->amg_ = Hierarchy::AmgBelow::order_one;
  plan_->hierarchies_ = {};
  plan_->hierarchies_[transposed ? 1 : 0].emplace(std::move(hierarchy));
  prepared.preconditioner = cycle;
  prepared.has_coarser_meshes = false;
  result = std::move(other);
}

std::vector<Vector> LinearSolver::solve_iteratively(std::span<const Vector> loads, const SolveOptions& options) const {
  const bool symmetric = plan_->pattern_->is_symmetric();
  const bool transposed = options.transposed && !symmetric;
  const auto& [layout, matrix, preconditioner, has_coarser_meshes] = iterative(transposed);
  std::vector<Vector> moved_loads;
  std::vector<Vector> moved_guesses;
  KrylovOptions krylov;
  krylov.tolerance = options.tolerance;
  // With no safer solver to turn to, a slow solve is better than none.
  if (plan_->options_.kind != SolverKind::automatic || !fits_direct(*plan_->pattern_)) krylov.max_iterations *= 4;
  if (options.give_up_early) krylov.max_iterations = std::min(2 * krylov.max_iterations, plan_->patience_);
  constexpr int iterations_worth_factors = 16;
  if (plan_->tries_cycle_first_ && stored_) krylov.max_iterations = iterations_worth_factors;
  if (options.guess != nullptr) krylov.guess = on_device({options.guess, loads.size()}, layout, moved_guesses).data();
  const std::span<const Vector> bs = on_device(loads, layout, moved_loads);
  const auto method = symmetric ? conjugate_gradient : gmres;
  std::vector<KrylovResult> results = method(*matrix, *preconditioner, bs, krylov);
  for (const KrylovResult& result : results) plan_->counters_.iterations += result.iterations;
  const bool had_coarser_meshes = has_coarser_meshes;
  std::vector<Vector> solutions;
  for (std::size_t i = 0; i < results.size(); ++i) {
    KrylovResult& result = results[i];
    if (has_coarser_meshes && stored_ && !options.give_up_early) {
      try_amg(transposed, bs[i], krylov, result);
    } else if (had_coarser_meshes != has_coarser_meshes && result.stop == KrylovResult::Stop::stalled) {
      result = std::move(method(*matrix, *preconditioner, bs.subspan(i, 1), krylov).front());  // with AMG by now
      plan_->counters_.iterations += result.iterations;
    }
    if (result.stop != KrylovResult::Stop::converged) throw SolveError(result.failure());
    if (!options.give_up_early && result.iterations >= 20 && result.reduction < 0.1) {
      const double to_full_accuracy = result.iterations * std::max(1.0, -12 / std::log10(result.reduction));
      plan_->patience_ = std::max(plan_->patience_, static_cast<int>(3 * to_full_accuracy));
    }
    solutions.push_back(moved_loads.empty() ? std::move(result.solution)
                                            : Vector::from_host(loads[i].layout(), result.solution.to_host()));
    if (krylov.guess != nullptr) ++krylov.guess;
  }
  return solutions;
}

std::vector<Vector> LinearSolver::solve_directly(std::span<const Vector> loads, bool transposed) const {
  if (!factorization_) {
    factorization_ = std::make_unique<Factorization>(plan_->assembler().assemble(stored_.value()),
                                                     plan_->pattern_->is_symmetric(), false, &plan_->analysis_);
  }
  std::vector<Vector> solutions = factorization_->solve(loads, transposed);
  for (const Vector& solution : solutions) {
    if (!std::isfinite(largest_magnitude(solution))) throw SolveError("the solve overflowed");
  }
  return solutions;
}

}  // namespace infem
