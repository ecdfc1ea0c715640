#pragma once

#include <span>
#include <vector>

#include "model/inverse_problem.hpp"

namespace infem {

/// A low-rank approximation W Wᵀ of the misfit's Hessian, taken on a coarse level and carried up to finer ones.
/// On a level with finer parameters W = M P U, where U stays on the coarse level and P interpolates, so it holds no
/// vector of that level.
/// The problems and levels that it is given must outlive it. Every method that computes is collective.
class CoarseHessian {
 public:
  /// The most Hessian actions that it takes, and so the most vectors that it keeps.
  static constexpr int max_actions = 300;

  /// Takes the eigenpairs at `point` in which the data outweigh the prior, of which there are `known_pairs` or more.
  /// The more an action costs relative to one of the finest level, the fewer it takes. Throws SolveError.
  CoarseHessian(const CoarseLevel& level, const Linearization& point, int known_pairs);

  /// Moves from `level`, where it is now, to the next finer problem.
  void refine(const CoarseLevel& level, const InverseProblem& finer);
  /// Makes `residual` into R (R + W Wᵀ)⁻¹ `residual`. On finer parameters that costs a product with R⁻¹.
  void discount(Vector& residual) const;

  [[nodiscard]] int hessian_actions() const { return hessian_actions_; }
  [[nodiscard]] double largest_eigenvalue() const { return largest_eigenvalue_; }
  /// About the largest eigenvalue that it lacks, if it ran out of actions, and else 0.
  [[nodiscard]] double missing_curvature() const { return missing_curvature_; }
  /// About as many iterations as CG takes at most without it.
  [[nodiscard]] int plain_iterations() const { return hessian_actions_ + 10; }

 private:
  /// W times `weights`, and Wᵀ R⁻¹ `dual`.
  [[nodiscard]] Vector combine(std::span<const double> weights) const;
  [[nodiscard]] std::vector<double> project(const Vector& dual) const;
  void update_gram();

  const InverseProblem* problem_;
  std::vector<const CoarseLevel*> levels_;  // those whose parameters it has left, coarsest first
  std::vector<Vector> factors_;             // U, or W until it leaves its first parameters; largest eigenvalue first
  std::vector<Vector> solved_factors_;      // R⁻¹ W, until then
  std::vector<double> gram_, gram_change_;  // the lower triangles of Wᵀ R⁻¹ W and of its change from the last level
  std::vector<double> cholesky_;            // of I + `gram_`
  double largest_eigenvalue_ = 0, missing_curvature_ = 0;
  int hessian_actions_ = 0;
};

}  // namespace infem
