#include "form/elementary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace infem::form {
namespace {

using X = const Expr&;

/// 1 - x^2 without cancellation.
Expr one_less_square(const Expr& x) { return (1 - x) * (1 + x); }

constexpr auto elementaries = std::to_array<Elementary>({
    {Operation::exp, ::exp, [](X, X value) { return value; }},
    {Operation::log, ::log, [](X x, X) { return 1 / x; }},
    {Operation::sqrt, ::sqrt, [](X x, X) { return power_slope(x, 0.5); }},
    {Operation::sin, ::sin, [](X x, X) { return cos(x); }},
    {Operation::cos, ::cos, [](X x, X) { return -sin(x); }},
    {Operation::tanh, ::tanh, [](X, X value) { return 1 - value * value; }},
    {Operation::abs, ::fabs, [](X x, X) { return sign(x); }},
    {Operation::tan, ::tan, [](X, X value) { return 1 + value * value; }},
    {Operation::asin, ::asin, [](X x, X) { return 1 / sqrt(one_less_square(x)); }},
    {Operation::acos, ::acos, [](X x, X) { return -1 / sqrt(one_less_square(x)); }},
    {Operation::atan, ::atan, [](X x, X) { return 1 / (1 + x * x); }},
    {Operation::sinh, ::sinh, [](X x, X) { return cosh(x); }},
    {Operation::cosh, ::cosh, [](X x, X) { return sinh(x); }},
    {Operation::asinh, ::asinh, [](X x, X) { return 1 / sqrt(1 + x * x); }},
    {Operation::acosh, ::acosh, [](X x, X) { return 1 / (sqrt(x - 1) * sqrt(x + 1)); }},
    {Operation::atanh, ::atanh, [](X x, X) { return 1 / one_less_square(x); }},
    {Operation::erf, ::erf, [](X x, X) { return 2 * std::numbers::inv_sqrtpi * exp(-x * x); }},
    {Operation::log1p, ::log1p, [](X x, X) { return 1 / (1 + x); }},
    {Operation::expm1, ::expm1, [](X x, X) { return exp(x); }},
    {Operation::floor, ::floor, [](X, X) { return Expr(0); }},
});

Expr elementary(Operation operation, const Expr& x) { return (*find_elementary(operation))(x); }

}  // namespace

Expr Elementary::operator()(const Expr& x) const {
  if (const auto number = x.number()) return fold(*number);
  if (operation == Operation::abs && x.node().operation == operation) return x;
  return intern({.operation = operation, .operands = {{x}}});
}

const Elementary* find_elementary(Operation operation) {
  const auto* const found = std::ranges::find(elementaries, operation, &Elementary::operation);
  return found == elementaries.end() ? nullptr : found;
}

Expr power_slope(const Expr& base, const Expr& p) {
  const Expr slope = pow(base, p - 1);
  if (p.number() && *p.number() < 0) return p * slope;
  return p * where(logical_or(base, less_equal(1, p)), slope, 0);
}

Expr exp(const Expr& a) { return elementary(Operation::exp, a); }
Expr log(const Expr& a) { return elementary(Operation::log, a); }
Expr sqrt(const Expr& a) { return elementary(Operation::sqrt, a); }
Expr sin(const Expr& a) { return elementary(Operation::sin, a); }
Expr cos(const Expr& a) { return elementary(Operation::cos, a); }
Expr tanh(const Expr& a) { return elementary(Operation::tanh, a); }
Expr abs(const Expr& a) { return elementary(Operation::abs, a); }
Expr tan(const Expr& a) { return elementary(Operation::tan, a); }
Expr asin(const Expr& a) { return elementary(Operation::asin, a); }
Expr acos(const Expr& a) { return elementary(Operation::acos, a); }
Expr atan(const Expr& a) { return elementary(Operation::atan, a); }
Expr sinh(const Expr& a) { return elementary(Operation::sinh, a); }
Expr cosh(const Expr& a) { return elementary(Operation::cosh, a); }
Expr asinh(const Expr& a) { return elementary(Operation::asinh, a); }
Expr acosh(const Expr& a) { return elementary(Operation::acosh, a); }
Expr atanh(const Expr& a) { return elementary(Operation::atanh, a); }
Expr erf(const Expr& a) { return elementary(Operation::erf, a); }
Expr log1p(const Expr& a) { return elementary(Operation::log1p, a); }
Expr expm1(const Expr& a) { return elementary(Operation::expm1, a); }
Expr floor(const Expr& a) { return elementary(Operation::floor, a); }
Expr sign(const Expr& a) { return less(0, a) - less(a, 0); }

Expr atan2(const Expr& y, const Expr& x) {
  if (y.number() && x.number()) return std::atan2(*y.number(), *x.number());
  return intern({.operation = Operation::atan2, .operands = {{y}, {x}}});
}

}  // namespace infem::form
