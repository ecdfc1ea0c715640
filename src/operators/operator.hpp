#pragma once

#include "device/vector.hpp"

namespace infem {

/// A linear map: a matrix, a matrix-free operator or a preconditioner.
class Operator {
 public:
  virtual ~Operator() = default;
  /// y = A x; y is not x. Collective.
  virtual void apply(const Vector& x, Vector& y) const = 0;
};

/// Interpolation P from a coarse space into a fine one.
class Transfer {
 public:
  virtual ~Transfer() = default;
  /// fine += P coarse. Collective.
  virtual void add_interpolation(const Vector& coarse, Vector& fine) const = 0;
  /// coarse = Pᵀ fine. Collective.
  virtual void apply_transpose(const Vector& fine, Vector& coarse) const = 0;
};

}  // namespace infem
