#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "form/expression.hpp"

namespace infem::form {

/// The symbols that the expressions hold, sorted, each once.
std::vector<Symbol> symbols(std::span<const Expr> expressions);
bool depends_on_field(const Expr& expression, const std::string& name);

/// Replaces, all at once, each symbol for which `replacement` gives an expression.
Expr substitute(const Expr& expression, const std::function<std::optional<Expr>(const Symbol&)>& replacement);
Expr rename_field(const Expr& expression, const std::string& from, const std::string& to);
/// With every field that has no side yet taken on this side of a face.
Expr on_side(const Expr& expression, Symbol::Side side);

/// The chain rule: the rate of change of `expression`, given that of each symbol. A kink takes the slope of one side
/// (min, max) or zero (abs, and a^p with p < 1 at a = 0); a condition has none.
Expr derivative(const Expr& expression, const std::function<Expr(const Symbol&)>& rate);

/// The derivative by the field `name` in the direction of the field `direction`, which has the same shape.
Expr directional_derivative(const Expr& expression, const std::string& name, const std::string& direction);

/// The partial derivative by each symbol, with shared work: evaluating all costs a small multiple of `expression`.
std::vector<Expr> partial_derivatives(const Expr& expression, std::span<const Symbol> by);

/// It is `value` where `guard` holds, and zero elsewhere, even if `value` or a factor of it is NaN there.
struct Guarded {
  Expr guard, value;

  [[nodiscard]] Expr selected() const { return where(guard, value, 0); }
};
/// `partial_derivatives`, for the chain rule to go on.
std::vector<Guarded> guarded_derivatives(const Expr& expression, std::span<const Symbol> by);

/// For each expression a first-order bound on its rounding error, in units of the machine's epsilon. The symbols
/// `rounded` are off by their own size in these units, and the others are exact.
std::vector<Expr> rounding_scales(std::span<const Expr> expressions, std::span<const Symbol> rounded);

}  // namespace infem::form
