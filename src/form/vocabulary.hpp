#pragma once

#include <span>
#include <string>
#include <string_view>

#include "form/parser.hpp"

// What the names in an expression mean. Errors are InputError without a place, which the parser adds.
namespace infem::form {

struct Function {
  std::string_view name;
  std::size_t arity;
  Tensor (*trace)(const Function& self, std::span<const Tensor> arguments, int dimension);
  void (*require)(const Scope& scope) = nullptr;  ///< throws where it cannot be used
};

/// Null if `name` is no function. `test` is none: its argument is a name, not a value.
const Function* find_function(std::string_view name);
/// The rarer functions are not: a field or a definition may be called `floor`.
bool is_reserved(std::string_view name);
/// Whether `name` is a field, a definition, a constant or a table.
bool is_declared(const std::string& name, const Scope& scope);

/// The value of a coordinate, `pi`, `n` or a field. For any other name, throws the reason why it has none.
Tensor named_value(const std::string& name, const Scope& scope);
Tensor test_function(const std::string& name, const Scope& scope);
/// Throws unless the scope has the two sides of a face.
void require_sides(const Scope& scope);
/// Throws unless the scope is that of a residual in time.
void require_rates(const Scope& scope);
/// For a value that a program has built, perhaps from what it kept of another place.
void require_in_scope(const Tensor& value, const Scope& scope);

}  // namespace infem::form
