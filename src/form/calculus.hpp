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

/// The chain rule: the rate of change of `expression`, given that of each symbol. A kink takes the slope of one side
/// (min, max) or zero (abs, and a^p with p < 1 at a = 0); a condition has none.
Expr derivative(const Expr& expression, const std::function<Expr(const Symbol&)>& rate);

/// The derivative by the field `name` in the direction of the field `direction`, which has the same shape.
Expr directional_derivative(const Expr& expression, const std::string& name, const std::string& direction);

/// The partial derivative by each symbol, with shared work: evaluating all costs a small multiple of `expression`.
std::vector<Expr> partial_derivatives(const Expr& expression, std::span<const Symbol> by);

}  // namespace infem::form
