#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "form/expression.hpp"

// The tensor algebra that every front end traces through. Operands of the wrong shape throw InputError.
namespace infem::form {

/// A scalar, a vector or a matrix of expressions.
class Tensor {
 public:
  // NOLINTBEGIN(google-explicit-constructor): scalars mix freely with tensors
  Tensor(double number = 0) : entries_{Expr(number)} {}
  Tensor(Expr scalar) : entries_{std::move(scalar)} {}
  // NOLINTEND(google-explicit-constructor)
  /// `entries` is row-major.
  Tensor(std::vector<int> shape, std::vector<Expr> entries);

  [[nodiscard]] int rank() const { return static_cast<int>(shape_.size()); }
  /// {}, {size} or {rows, columns}.
  [[nodiscard]] const std::vector<int>& shape() const { return shape_; }
  /// Row-major.
  [[nodiscard]] const std::vector<Expr>& entries() const { return entries_; }
  /// Throws InputError unless the rank is 0.
  [[nodiscard]] const Expr& scalar() const;
  /// An entry of a vector or a row of a matrix, counted from 0.
  Tensor operator[](int index) const;

  bool operator==(const Tensor&) const = default;

 private:
  std::vector<int> shape_;
  std::vector<Expr> entries_;
};

/// "a scalar", "a vector of 2" or "a 2 by 3 matrix", for messages.
std::string describe_shape(const Tensor& a);

/// A vector from scalars, or a matrix from its rows.
Tensor stack(std::span<const Tensor> parts);
Tensor identity(int size);
/// The value of a field: a scalar for one component, else a vector.
Tensor field_value(const std::string& name, int components);
/// The outward unit normal.
Tensor normal(int dimension);

Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a);
/// A scalar times anything, or a matrix times a vector or a matrix.
Tensor operator*(const Tensor& a, const Tensor& b);
/// Anything over a scalar.
Tensor operator/(const Tensor& a, const Tensor& b);

/// The sum of the products of the entries of two tensors of one shape.
Tensor inner(const Tensor& a, const Tensor& b);
/// Contracts the last index of `a` with the first of `b`; of two scalars, their product.
Tensor dot(const Tensor& a, const Tensor& b);
Tensor transpose(const Tensor& a);
Tensor sym(const Tensor& a);
Tensor tr(const Tensor& a);
// Up to 3 by 3.
Tensor det(const Tensor& a);
Tensor inv(const Tensor& a);

/// Adds a last index: grad(u)[i][j] is du_i/dx_j. The argument may hold fields, but not their derivatives.
Tensor grad(const Tensor& a, int dimension);
/// Contracts the last index with the derivative.
Tensor div(const Tensor& a, int dimension);
/// In 3D a vector of a vector; in 2D a scalar of a vector, and the vector (da/dy, -da/dx) of a scalar.
Tensor curl(const Tensor& a, int dimension);

// On a face between two cells: side a less side b, and their mean. The normal is the same on both.
Tensor jump(const Tensor& a);
Tensor avg(const Tensor& a);

/// A select between two tensors of one shape, on a scalar condition.
Tensor where(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);

/// The value of `a`. If it is no scalar, throws InputError on behalf of `operation`.
const Expr& scalar_for(std::string_view operation, const Tensor& a);

// Functions of scalars.
Tensor pow(const Tensor& base, const Tensor& exponent);
Tensor exp(const Tensor& a);
Tensor log(const Tensor& a);
Tensor sqrt(const Tensor& a);
Tensor sin(const Tensor& a);
Tensor cos(const Tensor& a);
Tensor tanh(const Tensor& a);
Tensor abs(const Tensor& a);
Tensor min(const Tensor& a, const Tensor& b);
Tensor max(const Tensor& a, const Tensor& b);
Tensor less(const Tensor& a, const Tensor& b);
Tensor less_equal(const Tensor& a, const Tensor& b);
Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);

}  // namespace infem::form
