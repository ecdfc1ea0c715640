#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "form/tensor.hpp"

namespace infem::form {

// The limits of one expression. Beyond them, `parse` throws InputError.
constexpr std::size_t max_expression_length = 4'000'000;
constexpr std::size_t max_list_size = 64;
constexpr int max_nesting = 200;                      ///< brackets, signs, powers and definitions, one inside the other
constexpr std::int64_t max_traced_size = 10'000'000;  ///< nodes and operands built on the way, definitions included

/// What a function may use where it is traced.
struct Lookup {
  int dimension = 0;
  std::function<Tensor(const std::string& name)> named;  ///< throws InputError, without a place
};
/// An expression that a program builds. Its InputErrors have no place.
using TracedFunction = std::function<Tensor(const Lookup&)>;

/// The names that an expression may use besides the coordinates, `pi` and the functions.
struct Scope {
  int dimension = 0;
  std::map<std::string, int> fields;  ///< name to number of components; one component is a scalar
  bool has_test_functions = false;
  bool has_normal = false;
  struct Definition {
    std::string text, origin;
    /// In place of text: a field of known values. With `cases`, its value is the number of the one that holds.
    std::string field{};
    std::vector<Definition> cases{};
    TracedFunction function{};          ///< in place of text
    int components = 1;                 ///< of `field`
    std::vector<Definition> entries{};  ///< in place of text: those of a vector, or the rows of a matrix
  };
  /// Traced where they are used, so they may use each other in any order, and whatever that place allows.
  std::map<std::string, Definition> definitions;
  std::map<std::string, int> known_fields{};  ///< like `fields`, but given, so without test functions
  std::vector<std::string> constants{};       ///< scalars that are bound when the expression is evaluated
  bool has_sides = false;                     ///< of a face between two cells, for `jump` and `avg`
  std::map<std::string, Expr> tables{};       ///< the leaves of curves, which are called like functions
};

/// Traces `text`. Throws InputError, which starts with `origin` ("file:line: key") and points at the column.
Tensor parse(std::string_view text, const Scope& scope, const std::string& origin);
Tensor parse(const Scope::Definition& source, const Scope& scope);
/// Like `parse`, and refuses a vector or a matrix.
Expr parse_scalar(std::string_view text, const Scope& scope, const std::string& origin);
Expr parse_scalar(const Scope::Definition& source, const Scope& scope);

/// Traces a definition to report its faults. One that uses the unknown of a solve, for whose name `is_unknown` holds,
/// can only be traced inside that solve.
void check_definition(const Scope::Definition& source, const Scope& scope,
                      const std::function<bool(const std::string&)>& is_unknown);
/// Whether `text` has a solve whose unknown is `name`.
bool solves_for(std::string_view text, std::string_view name);

/// Throws InputError unless `name` is an identifier that the language does not use itself.
void require_free_name(const std::string& name, const std::string& origin);

}  // namespace infem::form
