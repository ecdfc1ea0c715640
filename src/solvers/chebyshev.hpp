#pragma once

#include <memory>

#include "operators/operator.hpp"

namespace infem {

/// A polynomial in D⁻¹A that damps the upper end of its spectrum. It needs only products with A and no order of the
/// unknowns, so it is the same on any ranks, threads and device.
class Chebyshev {
 public:
  struct Options {
    int degree;
    double range;        ///< the largest over the smallest eigenvalue that it damps
    double largest = 0;  ///< a bound on the eigenvalues; 0 has it estimated, which needs nearly symmetric operators
  };

  /// `diagonal` is zero at fixed entries. `noise` starts the estimate of the largest eigenvalue. Collective.
  Chebyshev(std::shared_ptr<const Operator> matrix, Vector diagonal, const Vector& noise, Options options);

  [[nodiscard]] const Operator& matrix() const { return *matrix_; }
  [[nodiscard]] const Vector& inverse_diagonal() const { return inverse_diagonal_; }
  [[nodiscard]] std::vector<Vector> make_block(std::size_t width) const {
    return uninitialized_block(width, inverse_diagonal_.layout(), inverse_diagonal_.precision());
  }

  /// Improves each x as a solution of A x = b. If `from_zero`, the xs are not read.
  void smooth(std::span<const Vector> bs, std::vector<Vector>& xs, bool from_zero) const;

 private:
  std::shared_ptr<const Operator> matrix_;
  Vector inverse_diagonal_;
  Options options_;
};

}  // namespace infem
