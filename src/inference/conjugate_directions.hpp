#pragma once

#include <vector>

#include "device/vector.hpp"

namespace infem {

/// A vector of parameters and R times it, which recurrences carry along since R may cost a solve.
struct Preconditioned {
  Vector primal;
  Vector precision_product;
};

/// Directions S with Sᵀ A S = I, where A is the cost's Hessian at one point, and their products with A and R.
/// Every method that computes is collective.
class ConjugateDirections {
 public:
  static constexpr int vectors_each = 3;

  [[nodiscard]] int size() const { return static_cast<int>(directions_.size()); }
  /// Takes a direction that is conjugate to the others, A times it, and its positive `curvature`.
  void add(Preconditioned direction, Vector product, double curvature);
  /// Keeps at most the first `count`.
  void shrink(int count);

  /// Takes from `residual` what a step along the directions can, and returns the weights of that step: Sᵀ `residual`.
  std::vector<double> reduce(Vector& residual) const;
  /// `z` += S `weights`
  void add_to(Preconditioned& z, const std::vector<double>& weights) const;
  /// Makes `z` conjugate to the directions, and then adds S `weights`, if there are any.
  void conjugate(Preconditioned& z, const std::vector<double>& weights = {}) const;

 private:
  std::vector<Vector> directions_, products_, precision_products_;
};

}  // namespace infem
