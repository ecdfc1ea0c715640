#pragma once

#include "operators/operator.hpp"

namespace infem {

struct KrylovOptions {
  double tolerance = 1e-12;
  /// A solve also stops as soon as its progress shows that it will not make this limit.
  int max_iterations = 500;
  const Vector* guess = nullptr;
};

struct KrylovResult {
  enum class Stop : std::uint8_t { converged, stalled, breakdown, overflow };
  Stop stop;
  int iterations;
  double reduction;  ///< what the tolerance is compared with, at the end
  Vector solution;
};

/// For a symmetric definite `matrix` of either sign. The tolerance is on the error in the energy norm, relative to the
/// solution's, as the preconditioned residual estimates it. The preconditioner only sees vectors of order 1 or less.
KrylovResult conjugate_gradient(const Operator& matrix, const Operator& preconditioner, const Vector& b,
                                const KrylovOptions& options);

/// Restarted flexible GMRES. The tolerance is on the residual, relative to b.
KrylovResult gmres(const Operator& matrix, const Operator& preconditioner, const Vector& b,
                   const KrylovOptions& options);

}  // namespace infem
