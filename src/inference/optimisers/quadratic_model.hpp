#pragma once

#include <optional>
#include <vector>

#include "model/inverse_problem.hpp"

// Every function that computes is collective, and throws SolveError if a product does.
namespace infem {

struct ModelPoint {
  Vector step;
  Vector gradient;  ///< g + B step
  double value = 0;
};

/// gᵀp + pᵀ B p / 2, which foretells how a step p changes the cost.
struct QuadraticModel {
  const Vector& gradient;
  PriorHessian::Product multiply;
  const PriorHessian& prior;  ///< B is about this or more, so its inverse is the preconditioner.

  [[nodiscard]] ModelPoint origin() const { return {Vector(gradient.layout()), gradient}; }
  /// Costs a product.
  [[nodiscard]] ModelPoint at(Vector step) const;
};

/// Minimises a model by CG, with each direction made conjugate to the earlier ones, so that the preconditioner need
/// not be exact.
class ModelDescent {
 public:
  struct Direction {
    Vector downhill, product;
    double slope = 0, curvature = 0;
  };

  /// It moves the unknowns where `free` is 1, or all for null. It borrows that and the model.
  ModelDescent(const QuadraticModel& model, ModelPoint start, const Vector* free = nullptr);

  /// Costs a product. Empty once the error in the norm of B is at most `reduction` of the step.
  [[nodiscard]] std::optional<Direction> next_direction(double reduction);
  /// To the minimum along a direction whose curvature is positive.
  void follow(Direction direction);
  /// Both, to the end. Returns false if it stopped at a curvature that is not positive.
  bool finish(double reduction);

  [[nodiscard]] ModelPoint& point() { return point_; }

 private:
  const QuadraticModel& model_;
  const Vector* free_;
  PriorHessian::Product inverse_;
  ModelPoint point_;
  std::vector<Vector> directions_, products_;  // scaled to a curvature of 1
  double first_squared_norm_ = 0;
  int iterations_ = 0;
};

/// How many pairs of vectors an optimiser keeps. A function of the size alone, so that counts of iterations do not
/// depend on the memory at hand.
[[nodiscard]] std::size_t kept_pairs(double dofs);

}  // namespace infem
