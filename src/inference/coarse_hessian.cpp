#include "inference/coarse_hessian.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "inference/lanczos_basis.hpp"

namespace infem {
namespace {

// Beside the prior's eigenvalue of 1.
constexpr double small_curvature = 0.5, smallest_kept = 0.2;

/// Runs Lanczos until what is left of the Hessian is small beside the prior. The pairs need not converge, since only
/// their sum is used. Returns the number of actions.
int explore_spectrum(LanczosBasis& basis, const Prior& prior, const Linearization& point) {
  constexpr std::uint64_t stream = 0x436f6172;
  constexpr int starts = 2, enough_small_steps = 3;
  double largest = 0;
  int actions = 0;
  const auto apply = [&](std::span<const Vector> directions) {
    const double tolerance = actions <= starts ? 1e-8 : std::max(full_accuracy, 0.1 / std::sqrt(1 + largest));
    actions += static_cast<int>(directions.size());
    return point.apply_misfit_hessian_each(directions, HessianKind::gauss_newton, tolerance);
  };
  const std::array<std::uint64_t, starts> keys = {random_key(stream, 0), random_key(stream, 1)};
  basis.add_starts(apply(prior.sample_each(keys)), full_accuracy);
  for (int small_steps = 0;
       small_steps < enough_small_steps && actions < CoarseHessian::max_actions && !basis.is_invariant();) {
    std::vector<Vector> products = apply(basis.waiting());
    for (std::size_t i = 0; i < products.size(); ++i) {
      const double curvature = dot(basis.waiting()[i], products[i]);
      largest = std::max(largest, curvature);
      small_steps = curvature < small_curvature ? small_steps + 1 : 0;
    }
    basis.expand(std::move(products), full_accuracy);
  }
  return actions;
}

}  // namespace

CoarseHessian::CoarseHessian(const InverseProblem& problem, const Linearization& point) : problem_(&problem) {
  LanczosBasis basis(problem.prior());
  hessian_actions_ = explore_spectrum(basis, problem.prior(), point);
  std::vector<RitzPair> pairs = basis.ritz_pairs();
  std::erase_if(pairs, [](const RitzPair& pair) { return pair.value < smallest_kept; });
  basis.lock(pairs);
  factors_ = basis.release_precision_vectors();
  gram_.resize(pairs.size() * pairs.size(), 0.0);
  gram_change_ = gram_;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    factors_[i] = problem.solve_mass(factors_[i]);
    factors_[i].scale(std::sqrt(pairs[i].value));
    gram_[i * (pairs.size() + 1)] = pairs[i].value;
  }
  if (!pairs.empty()) largest_eigenvalue_ = pairs.front().value;
}

// Woodbury's formula needs the Gram matrix to well within 1, however large its entries. They change with the prior's
// mesh by a small part of their size, and nearly in proportion to their last change. So rows are computed only until
// that proportion foretells them.
void CoarseHessian::refine(const CoarseLevel& level, const InverseProblem& finer) {
  levels_.push_back(&level);
  problem_ = &finer;
  const auto rank = std::ssize(factors_);
  Eigen::Map<Eigen::MatrixXd> gram(gram_.data(), rank, rank), change(gram_change_.data(), rank, rank);
  constexpr int enough_foretold_rows = 3;
  constexpr double allowed_error = 0.15;
  double overlap = 0, size = 0, proportion = 0;
  int row = 0;
  for (int foretold_rows = 0; row < rank && foretold_rows < enough_foretold_rows; ++row) {
    std::vector<double> unit(rank, 0.0);
    unit[row] = 1;
    const std::vector<double> exact = project(finer.prior().apply_covariance(combine(unit), full_accuracy));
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
  const Eigen::LLT<Eigen::MatrixXd> factorization(gram + Eigen::MatrixXd::Identity(rank, rank));
  if (finer.prior().mean().layout()->communicator().any(factorization.info() != Eigen::Success)) {
    throw SolveError("the coarse level's Hessian does not fit the finer prior");
  }
  cholesky_.assign(factorization.matrixLLT().data(), factorization.matrixLLT().data() + rank * rank);
}

Vector CoarseHessian::combine(std::span<const double> weights) const {
  Vector sum(factors_.front().layout());
  add_combinations({&sum, 1}, factors_, weights);
  for (const CoarseLevel* level : levels_) sum = level->prolong(sum);
  return problem_->apply_mass(sum);
}

std::vector<double> CoarseHessian::project(const Vector& v) const {
  Vector dual = problem_->apply_mass(v);
  for (const CoarseLevel* level : std::views::reverse(levels_)) dual = level->prolong_transpose(dual);
  return inner_products(factors_, {&dual, 1});
}

Preconditioned CoarseHessian::solve(const Vector& residual) const {
  const Prior& prior = problem_->prior();
  Preconditioned result{prior.apply_covariance(residual, full_accuracy), residual};
  if (factors_.empty()) return result;
  std::vector<double> weights = project(result.primal);
  const auto rank = std::ssize(weights);
  const Eigen::Map<const Eigen::MatrixXd> cholesky(cholesky_.data(), rank, rank);
  Eigen::Map<Eigen::VectorXd> dense(weights.data(), rank);
  cholesky.triangularView<Eigen::Lower>().solveInPlace(dense);
  cholesky.transpose().triangularView<Eigen::Upper>().solveInPlace(dense);
  result.precision_product.add(-1, combine(weights));
  result.primal = prior.apply_covariance(result.precision_product, full_accuracy);
  return result;
}

}  // namespace infem
