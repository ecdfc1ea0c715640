#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "infem/traced.hpp"
#include "infem/value.hpp"

// Parts of a residual that are more than a formula. docs/expressions.md is their manual.
namespace infem::api {

// Entry by entry; a scalar stands for every entry.
Traced tan(const Traced& a);
Traced asin(const Traced& a);
Traced acos(const Traced& a);
Traced atan(const Traced& a);
Traced atan2(const Traced& y, const Traced& x);
Traced sinh(const Traced& a);
Traced cosh(const Traced& a);
Traced asinh(const Traced& a);
Traced acosh(const Traced& a);
Traced atanh(const Traced& a);
Traced erf(const Traced& a);
Traced log1p(const Traced& a);
Traced expm1(const Traced& a);
Traced floor(const Traced& a);
Traced sign(const Traced& a);

// Of a square matrix, up to 3 by 3.
Traced det(const Traced& a);
Traced inv(const Traced& a);

/// A smooth curve through measured points, which may come in any order. Copies are cheap.
class Table {
 public:
  /// `interpolation` is "spline", the natural cubic spline, or "monotone", which never overshoots. `outside` is
  /// "linear", to go on along the tangents at the ends, or "error", to give NaN there and so fail the solve.
  /// Throws InputError for fewer than two points, a repeated x or a number that is not finite.
  Table(std::span<const double> x, std::span<const double> y, std::string_view interpolation = "spline",
        std::string_view outside = "linear");

  /// Entry by entry. Of a number it is a number, outside a traced function too.
  [[nodiscard]] Traced operator()(const Traced& x) const;
  /// For `Definition::table`, so that expressions in text can call it by name.
  operator Value() const;  // NOLINT(google-explicit-constructor): it stands wherever a table of the file does

 private:
  struct Curve;
  std::shared_ptr<const Curve> curve_;
};

/// A function of the unknown that has the unknown's shape. It is called once, and may capture other traced values.
using Equation = std::function<Traced(const Traced& unknown)>;

/// The root of `equation` that Newton's method finds from `guess`, at each point. The unknown has the shape of `guess`:
/// a scalar, or a vector or a matrix of at most 12 entries. Derivatives come from the implicit function theorem.
/// Where there is no root to be found the result is NaN, which fails the solve. Solves may nest 4 deep.
/// If nothing in it is traced the result is numbers, outside a traced function too.
Traced solve(const Equation& equation, const Traced& guess);
/// For a scalar. If `equation` is continuous and has unlike signs at the two bounds, the root is always found.
Traced solve(const Equation& equation, const Traced& guess, const Traced& lower, const Traced& upper);

}  // namespace infem::api
