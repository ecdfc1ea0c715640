#include "solvers/systems/iterative_system.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "solvers/systems/singularity.hpp"
#include "solvers/systems/system_counts.hpp"

namespace infem {
namespace {

Vector entrywise(const Vector& u, const Vector& v) {
  Vector result = Vector::uninitialized(u.layout());
  result.multiply_entries(1, u, v, 0);
  return result;
}

Vector reciprocals(Vector x) {
  x.device().invert_entries(x.owned());
  return x;
}

}  // namespace

/// The system with its rows weighted, if there are weights, and the preconditioner of that.
class IterativeSystem::Weighted final : public Operator, public Preconditioner {
 public:
  Weighted(const IterativeSystem& system, const Vector* weights)
      : system_(system), weights_(weights), inverse_weights_(weights != nullptr ? reciprocals(*weights) : Vector()) {}

  void apply(const Vector& x, Vector& y) const override {
    y = system_.multiply(x, std::move(y));
    if (weights_ != nullptr) y.multiply_entries(1, y, *weights_, 0);
  }

  [[nodiscard]] Precision precision() const override { return Precision::float64; }
  [[nodiscard]] double scale() const override { return 1; }
  [[nodiscard]] std::vector<Vector> apply(std::span<const Vector> residuals) const override {
    std::vector<Vector> results = uninitialized_block(1, residuals.front().layout());
    system_.preconditioner_->apply(weights_ != nullptr ? entrywise(residuals[0], inverse_weights_) : residuals[0],
                                   results[0]);
    return results;
  }

 private:
  const IterativeSystem& system_;
  const Vector* weights_;
  Vector inverse_weights_;
};

IterativeSystem::IterativeSystem(SystemSetup& setup, const SystemOperator& system, bool is_transposed,
                                 const Tactics& tactics)
    : setup_(setup), tactics_(tactics), row_factors_(setup.layout()), column_factors_(setup.layout()) {
  const SystemBlocks blocks(setup, system, is_transposed);
  const SystemScaling scaling = blocks.scaling(setup);
  preconditioner_.emplace(setup, blocks, scaling, tactics);
  for (std::size_t i = 0; i < blocks.assembled.size(); ++i) {
    diagonal_blocks_.push_back(blocks.diagonal_block(i));
    auto& row = couplings_.emplace_back();
    for (const SystemSetup::Block& block : blocks.assembled[i]) row.push_back(block.on_device);
    row[i].reset();
    setup.set_part(row_factors_, i, Vector::from_host(setup.layout(i), scaling.rows[i]));
    setup.set_part(column_factors_, i, Vector::from_host(setup.layout(i), scaling.columns[i]));
  }
  row_factors_ = entrywise(row_factors_, setup.is_free());
}

Vector IterativeSystem::multiply(const Vector& x, Vector y, bool between_groups) const {
  const std::vector<std::size_t>& groups = setup_.structure().groups;
  std::vector<Vector> parts;
  for (std::size_t j = 0; j < groups.size(); ++j) parts.push_back(setup_.part(x, j));
  for (std::size_t i = 0; i < groups.size(); ++i) {
    Vector total = Vector::uninitialized(setup_.layout(i));
    if (diagonal_blocks_[i] && !between_groups) {
      diagonal_blocks_[i]->apply(parts[i], total);
    } else {
      total.fill(0);
    }
    for (std::size_t j = 0; j < groups.size(); ++j) {
      if (couplings_[i][j] && !(between_groups && groups[i] == groups[j]))
        couplings_[i][j]->multiply(parts[j], total, 1);
    }
    setup_.set_part(y, i, total);
  }
  return y;
}

KrylovResult IterativeSystem::solve(const Vector& load, KrylovOptions options) const {
  int wasted = 0;
  if (takes_cg(setup_.form()) && !has_cg_failed_) {
    const Weighted plain(*this, nullptr);
    KrylovResult result = std::move(conjugate_gradient(plain, plain, {&load, 1}, options).front());
    if (result.stop == KrylovResult::Stop::stalled || result.stop == KrylovResult::Stop::overflow) return result;
    check_residual(load, options.tolerance, result);
    if (result.stop == KrylovResult::Stop::converged) return result;
    has_cg_failed_ = true;
    wasted = result.iterations;
  }
  options.restart = system_restart(static_cast<double>(load.global_size()));
  const std::vector<std::size_t>& groups = setup_.structure().groups;
  const bool is_one_group = std::ranges::count(groups, groups.front()) == std::ssize(groups);
  KrylovResult result = is_one_group ? weighted_gmres(load, row_factors_, options) : gmres_by_groups(load, options);
  check_residual(load, options.tolerance, result);
  result.iterations += wasted;
  return result;
}

// CG sees only what its preconditioner does, and GMRES only its recurrence. On an indefinite operator either can be
// blind.
void IterativeSystem::check_residual(const Vector& load, double tolerance, KrylovResult& result) const {
  const double size = largest_magnitude(entrywise(load, row_factors_));
  if (result.stop != KrylovResult::Stop::converged || !std::isnormal(size)) return;
  Vector residual = multiply(result.solution, Vector::uninitialized(load.layout()));
  residual.add(-1, load);
  const double found = largest_magnitude(entrywise(residual, row_factors_));
  const double round_off = 1e-12 * largest_magnitude(entrywise(result.solution, reciprocals(column_factors_)));
  // The tolerance is in other norms, and for each group against its own load.
  if (found <= std::max(1e4 * tolerance, 1e-8) * size + round_off) return;
  result.stop = KrylovResult::Stop::stalled;
  result.reduction = found / size;
}

KrylovResult IterativeSystem::weighted_gmres(const Vector& load, const Vector& weights, KrylovOptions options) const {
  const Weighted weighted(*this, &weights);
  const Vector weighted_load = entrywise(load, weights);
  return std::move(gmres(weighted, weighted, {&weighted_load, 1}, options).front());
}

std::vector<double> IterativeSystem::group_loads(const Vector& load, const Vector& solution) const {
  const std::vector<std::size_t>& groups = setup_.structure().groups;
  const Vector own = entrywise(load, row_factors_);
  const Vector coupled = entrywise(multiply(solution, Vector::uninitialized(load.layout()), true), row_factors_);
  std::vector<double> of_groups(groups.size(), 0.0), of_fields;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (const Vector* source : {&own, &coupled})
      of_groups[groups[i]] = std::max(of_groups[groups[i]], norm(setup_.part(*source, i)));
  }
  for (const std::size_t group : groups) of_fields.push_back(of_groups[group]);
  return of_fields;
}

// No scaling of the matrix can know that one field's solution is far smaller than another's. So each group's rows are
// weighted by what drives it, first as the preconditioner estimates that, and again if the solution says otherwise.
KrylovResult IterativeSystem::gmres_by_groups(const Vector& load, KrylovOptions options) const {
  Vector estimate = Vector::uninitialized(load.layout());
  preconditioner_->apply(load, estimate);
  std::vector<double> sizes = group_loads(load, estimate);
  for (int pass = 1, iterations = 0;; ++pass) {
    Vector weights = row_factors_;
    const double largest = std::ranges::max(sizes);
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] == 0) sizes[i] = largest;
      Vector part = setup_.part(row_factors_, i);
      if (std::isnormal(sizes[i])) part.scale(largest / sizes[i]);
      setup_.set_part(weights, i, part);
    }
    KrylovResult result = weighted_gmres(load, weights, options);
    result.iterations = iterations += result.iterations;
    const std::vector<double> assumed = std::exchange(sizes, group_loads(load, result.solution));
    const auto holds = [](double found, double expected) { return found == 0 || found > expected / 5; };
    if (result.stop != KrylovResult::Stop::converged || pass == 3 || std::ranges::equal(sizes, assumed, holds))
      return result;
    estimate = std::move(result.solution);
    options.guess = &estimate;
  }
}

Vector IterativeSystem::noise() const {
  const IndexMap& map = setup_.layout()->map();
  std::vector<double> values(map.owned());
  for (std::int32_t i = 0; i < map.owned(); ++i) values[i] = random_uniform(0, map.global_number(i)) - 0.5;
  return entrywise(Vector::from_host(setup_.layout(), values), reciprocals(row_factors_));
}

void IterativeSystem::require_moderate(const Vector& solution) const {
  // The noise has a share of order 1 in each direction.
  const Vector scaled = entrywise(solution, reciprocals(column_factors_));
  const double growth = norm(scaled);
  if (growth > singular_growth) throw singular_along(setup_.form(), scaled.to_host(), column_factors_.to_host());
  // Round-off then spoils the recurrence of GMRES, which may report a residual that it has not reached.
  if (growth > 1e10 && (!takes_cg(setup_.form()) || has_cg_failed_))
    throw SolveError("a small residual does not bound the error");
}

}  // namespace infem
