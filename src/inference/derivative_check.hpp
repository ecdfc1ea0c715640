#pragma once

#include <vector>

#include "model/inverse_problem.hpp"

namespace infem {

/// Central differences with one step size, and their errors relative to the size of the derivative's terms.
struct FiniteDifference {
  double step = 0;  ///< as a multiple of the direction
  double slope = 0, slope_error = 0;
  double curvature = 0, curvature_error = 0;
};

/// The cost at a parameter and its derivatives along a direction v, prior included.
struct DerivativeCheck {
  double cost = 0, misfit = 0, regularization = 0;
  double gradient_norm = 0;
  double slope = 0;                                  ///< gᵀv
  double curvature = 0, gauss_newton_curvature = 0;  ///< vᵀHv

  std::vector<FiniteDifference> differences;    ///< Largest step first, without those at which a solve failed.
  double slope_error = 0, curvature_error = 0;  ///< The smallest in `differences`.

  static constexpr double tolerance = 1e-5;
  [[nodiscard]] bool passed() const { return slope_error <= tolerance && curvature_error <= tolerance; }
};

/// Throws InputError if the direction is zero, and SolveError if a solve fails at `parameter` or at every step.
/// Collective.
[[nodiscard]] DerivativeCheck check_derivatives(const InverseProblem& problem, const Vector& parameter,
                                                const Vector& direction);

}  // namespace infem
