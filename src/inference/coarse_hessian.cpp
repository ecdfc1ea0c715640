#include "inference/coarse_hessian.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "inference/lanczos_basis.hpp"
#include "inference/misfit_hessian.hpp"

namespace infem {
namespace {

constexpr double first_tolerance = 1e-8;

/// Woodbury's formula cancels as many digits as the largest eigenvalue has.
double woodbury_tolerance(double largest_eigenvalue) {
  return std::max(full_accuracy, 0.3 / (1000 + largest_eigenvalue));
}

struct Exploration {
  int actions;
  double last_curvature;
};

/// Runs Lanczos until the curvature that is left is `small`, where the prior's is 1. The pairs need not converge, since
/// only their sum is used.
Exploration explore_spectrum(LanczosBasis& basis, const Prior& prior, const MisfitHessian& hessian, double small) {
  constexpr std::uint64_t stream = 0x436f6172;
  // Four vectors at a time take a tenth more actions than two, and each costs less by more than that.
  constexpr int starts = 4, enough_small_steps = 3;
  std::array<std::uint64_t, starts> keys{};
  for (int i = 0; i < starts; ++i) keys[i] = random_key(stream, i);
  basis.add_starts(hessian.apply(prior.sample_each(keys), 1e-3), full_accuracy);
  double largest = 0, curvature = 0;
  int actions = starts;
  for (int small_steps = 0;
       small_steps < enough_small_steps && actions < CoarseHessian::max_actions && !basis.is_invariant();) {
    const double tolerance = largest == 0 ? first_tolerance : std::max(full_accuracy, 0.1 / std::sqrt(1 + largest));
    std::vector<Vector> products = hessian.apply(basis.waiting(), tolerance);
    for (std::size_t i = 0; i < products.size(); ++i, ++actions) {
      curvature = dot(basis.waiting()[i], products[i]);
      largest = std::max(largest, curvature);
      small_steps = curvature < small ? small_steps + 1 : 0;
    }
    basis.expand(std::move(products), woodbury_tolerance(largest));
  }
  return {actions, basis.is_invariant() ? 0 : curvature};
}

}  // namespace

CoarseHessian::CoarseHessian(const CoarseLevel& level, const Linearization& point, int known_pairs)
    : problem_(level.problem.get()) {
  // Where the coarse level is nearly as dear as the finest, a few more of CG's iterations there cost less.
  const double small = std::max(0.5, 4 * level.relative_cost);
  // Lanczos takes two solves for each action, and at least half as many actions again as CG did.
  const bool has_few_data =
      problem_->is_least_squares() && problem_->data_count() <= std::min(3 * known_pairs, max_actions);
  const MisfitHessian hessian =
      has_few_data ? MisfitHessian(*problem_, point, 1e-5) : MisfitHessian(point, HessianKind::gauss_newton);
  LanczosBasis basis(problem_->prior());
  const auto [actions, last_curvature] = explore_spectrum(basis, problem_->prior(), hessian, small);
  hessian_actions_ = actions;
  // The eigenvalues that are left reach to a few times the curvature along Lanczos's own vectors.
  if (last_curvature > small) missing_curvature_ = 3 * last_curvature;
  std::vector<RitzPair> pairs = basis.ritz_pairs();
  std::erase_if(pairs, [&](const RitzPair& pair) { return pair.value < 0.4 * small; });
  basis.lock(pairs);
  factors_ = basis.release_precision_vectors();
  solved_factors_ = basis.release_vectors();
  gram_.resize(pairs.size() * pairs.size(), 0.0);
  gram_change_ = gram_;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    factors_[i].scale(std::sqrt(pairs[i].value));
    solved_factors_[i].scale(std::sqrt(pairs[i].value));
    gram_[i * (pairs.size() + 1)] = pairs[i].value;
  }
  if (!pairs.empty()) largest_eigenvalue_ = pairs.front().value;
}

void CoarseHessian::refine(const CoarseLevel& level, const InverseProblem& finer) {
  problem_ = &finer;
  if (!level.has_same_parameters()) {
    if (levels_.empty()) {
      solved_factors_.clear();
      for (Vector& factor : factors_) factor = level.problem->solve_mass(factor);
    }
    levels_.push_back(&level);
    update_gram();
  }
  const auto rank = std::ssize(factors_);
  const Eigen::LLT<Eigen::MatrixXd> factorization(Eigen::Map<Eigen::MatrixXd>(gram_.data(), rank, rank) +
                                                  Eigen::MatrixXd::Identity(rank, rank));
  if (finer.prior().mean().layout()->communicator().any(factorization.info() != Eigen::Success)) {
    throw SolveError("the coarse level's Hessian does not fit the finer prior");
  }
  cholesky_.assign(factorization.matrixLLT().data(), factorization.matrixLLT().data() + rank * rank);
}

// Woodbury's formula needs the Gram matrix to well within 1, however large its entries. They change with the prior's
// mesh by a small part of their size, and nearly in proportion to their last change. So rows are computed only until
// that proportion foretells them.
void CoarseHessian::update_gram() {
  const auto rank = std::ssize(factors_);
  Eigen::Map<Eigen::MatrixXd> gram(gram_.data(), rank, rank), change(gram_change_.data(), rank, rank);
  constexpr int enough_foretold_rows = 3;
  constexpr double allowed_error = 0.15;
  double overlap = 0, size = 0, proportion = 0;
  int row = 0;
  for (int foretold_rows = 0; row < rank && foretold_rows < enough_foretold_rows; ++row) {
    std::vector<double> unit(rank, 0.0);
    unit[row] = 1;
    const std::vector<double> exact = project(combine(unit));
    const Eigen::VectorXd found =
        (Eigen::Map<const Eigen::VectorXd>(exact.data(), rank) - gram.col(row)).tail(rank - row);
    auto last = change.col(row).tail(rank - row);
    foretold_rows = (found - proportion * last).norm() < allowed_error ? foretold_rows + 1 : 0;
    // A least-squares fit in which each row counts half as much as the next, and alike whatever its size.
    const double weight = 1 / (1 + last.squaredNorm());
    overlap = overlap / 2 + weight * found.dot(last);
    size = size / 2 + weight * last.squaredNorm();
    proportion = size > 0 ? std::clamp(overlap / size, 0.0, 1.0) : 0;
    last = found;
  }
  change.rightCols(rank - row) *= proportion;
  gram += change;
}

Vector CoarseHessian::combine(std::span<const double> weights) const {
  Vector sum(factors_.front().layout());
  add_combinations({&sum, 1}, factors_, weights);
  if (levels_.empty()) return sum;
  for (const CoarseLevel* level : levels_) sum = level->prolong(sum);
  return problem_->apply_mass(sum);
}

std::vector<double> CoarseHessian::project(const Vector& dual) const {
  if (levels_.empty()) return inner_products(solved_factors_, {&dual, 1});
  Vector coarse =
      problem_->apply_mass(problem_->prior().apply_covariance(dual, woodbury_tolerance(largest_eigenvalue_)));
  for (const CoarseLevel* level : std::views::reverse(levels_)) coarse = level->prolong_transpose(coarse);
  return inner_products(factors_, {&coarse, 1});
}

void CoarseHessian::discount(Vector& residual) const {
  if (factors_.empty()) return;
  std::vector<double> weights = project(residual);
  const auto rank = std::ssize(weights);
  const Eigen::Map<const Eigen::MatrixXd> cholesky(cholesky_.data(), rank, rank);
  Eigen::Map<Eigen::VectorXd> dense(weights.data(), rank);
  cholesky.triangularView<Eigen::Lower>().solveInPlace(dense);
  cholesky.transpose().triangularView<Eigen::Upper>().solveInPlace(dense);
  residual.add(-1, combine(weights));
}

}  // namespace infem
