#pragma once

#include <string>

#include "solvers/preconditioner.hpp"

namespace infem {

struct KrylovOptions {
  double tolerance = 1e-12;
  /// A solve also stops as soon as its progress shows that it will not make this limit.
  int max_iterations = 500;
  const Vector* guess = nullptr;  ///< the first of one for each load
  std::size_t restart = 30;       ///< of GMRES, which keeps two vectors for each iteration until then
};

struct KrylovResult {
  enum class Stop : std::uint8_t { converged, stalled, breakdown, overflow };
  Stop stop;
  int iterations;
  double reduction;  ///< what the tolerance is compared with, at the end
  Vector solution;

  /// In iterations a digit.
  [[nodiscard]] double pace() const;
  /// Why it did not converge, for a message.
  [[nodiscard]] std::string failure() const;
};

/// For a symmetric definite `matrix` of either sign. The tolerance is on the error in the energy norm, relative to the
/// solution's, as the preconditioned residual estimates it. The columns advance in lock-step and share their
/// reductions, and each ends as it would alone.
std::vector<KrylovResult> conjugate_gradient(const Operator& matrix, const Preconditioner& preconditioner,
                                             std::span<const Vector> loads, const KrylovOptions& options);

/// Restarted flexible GMRES, on one load after the other. The tolerance is on the residual, relative to the load.
std::vector<KrylovResult> gmres(const Operator& matrix, const Preconditioner& preconditioner,
                                std::span<const Vector> loads, const KrylovOptions& options);

}  // namespace infem
