#include "form/vocabulary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numbers>
#include <ranges>

#include "base/nearest_name.hpp"
#include "form/calculus.hpp"
#include "form/equation.hpp"
#include "form/lexer.hpp"
#include "form/time_derivative.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

using Arguments = std::span<const Tensor>;

template <Tensor (*function)(const Tensor&)>
constexpr Function unary(std::string_view name) {
  return {name, 1, [](const Function&, Arguments arguments, int) { return function(arguments[0]); }};
}

constexpr Function only_where(void (*require)(const Scope&), Function function) {
  function.require = require;
  return function;
}

template <Tensor (*function)(const Tensor&, const Tensor&)>
constexpr Function binary(std::string_view name) {
  return {name, 2, [](const Function&, Arguments arguments, int) { return function(arguments[0], arguments[1]); }};
}

template <Tensor (*function)(const Tensor&, int)>
constexpr Function differential(std::string_view name) {
  return {name, 1,
          [](const Function&, Arguments arguments, int dimension) { return function(arguments[0], dimension); }};
}

template <Expr (*function)(const Expr&)>
constexpr Function of_scalar(std::string_view name) {
  return {name, 1, [](const Function& self, Arguments arguments, int) {
            return Tensor(function(scalar_for(self.name, arguments[0])));
          }};
}

Tensor trace_atan2(const Function& self, Arguments arguments, int /*dimension*/) {
  const Expr& y = scalar_for(self.name, arguments[0]);
  return atan2(y, scalar_for(self.name, arguments[1]));
}

constexpr std::array unreserved_functions{
    unary<det>("det"),       unary<inv>("inv"),         Function{"atan2", 2, trace_atan2}, of_scalar<tan>("tan"),
    of_scalar<asin>("asin"), of_scalar<acos>("acos"),   of_scalar<atan>("atan"),           of_scalar<sinh>("sinh"),
    of_scalar<cosh>("cosh"), of_scalar<asinh>("asinh"), of_scalar<acosh>("acosh"),         of_scalar<atanh>("atanh"),
    of_scalar<erf>("erf"),   of_scalar<log1p>("log1p"), of_scalar<expm1>("expm1"),         of_scalar<floor>("floor"),
    of_scalar<sign>("sign"),
};

constexpr std::array functions{
    differential<grad>("grad"),
    differential<div>("div"),
    differential<curl>("curl"),
    only_where(require_sides, unary<jump>("jump")),
    only_where(require_sides, unary<avg>("avg")),
    only_where(require_rates, unary<dt>("dt")),
    binary<inner>("inner"),
    binary<dot>("dot"),
    unary<sym>("sym"),
    unary<tr>("tr"),
    unary<transpose>("transpose"),
    Function{"identity", 0, [](const Function&, Arguments, int dimension) { return identity(dimension); }},
    unary<exp>("exp"),
    unary<log>("log"),
    unary<sqrt>("sqrt"),
    unary<sin>("sin"),
    unary<cos>("cos"),
    unary<tanh>("tanh"),
    unary<abs>("abs"),
    binary<min>("min"),
    binary<max>("max"),
    Function{"where", 3,
             [](const Function&, Arguments arguments, int) { return where(arguments[0], arguments[1], arguments[2]); }},
};

constexpr auto keywords = std::to_array<std::string_view>({"x", "y", "z", "t", "pi", "n", "test", "and", "or"});

std::string list_fields(const Scope& scope) {
  if (scope.fields.empty()) return "no field can be used here";
  return fmt::format("the fields here are {}", fmt::join(std::views::keys(scope.fields), ", "));
}

std::string unknown_name(const std::string& name, const Scope& scope) {
  std::vector<std::string> known;
  std::ranges::copy(std::views::keys(scope.fields), std::back_inserter(known));
  std::ranges::copy(std::views::keys(scope.definitions), std::back_inserter(known));
  std::ranges::copy(std::views::keys(scope.known_fields), std::back_inserter(known));
  std::ranges::copy(scope.constants, std::back_inserter(known));
  for (const Function& function : functions) known.emplace_back(function.name);
  for (const Function& function : unreserved_functions) known.emplace_back(function.name);
  std::ranges::copy(std::views::keys(scope.tables), std::back_inserter(known));
  known.emplace_back("solve");
  for (int axis = 0; axis < scope.dimension; ++axis) known.emplace_back(keywords.at(axis));
  known.emplace_back("pi");
  if (scope.has_test_functions) known.emplace_back("test");
  if (scope.has_normal) known.emplace_back("n");
  const auto nearest = nearest_name(name, known);
  return fmt::format("unknown name {}; {}", in_quotes(name),
                     nearest ? "the nearest known name is " + in_quotes(*nearest) : list_fields(scope));
}

}  // namespace

const Function* find_function(std::string_view name) {
  const auto* const function = std::ranges::find(functions, name, &Function::name);
  if (function != functions.end()) return function;
  const auto* const rare = std::ranges::find(unreserved_functions, name, &Function::name);
  return rare == unreserved_functions.end() ? nullptr : rare;
}

bool is_reserved(std::string_view name) {
  return std::ranges::count(functions, name, &Function::name) + std::ranges::count(keywords, name) > 0;
}

bool is_declared(const std::string& name, const Scope& scope) {
  return scope.fields.contains(name) || scope.known_fields.contains(name) || scope.definitions.contains(name) ||
         scope.tables.contains(name) || std::ranges::count(scope.constants, name) > 0;
}

Tensor named_value(const std::string& name, const Scope& scope) {
  if (const auto field = scope.fields.find(name); field != scope.fields.end()) return field_value(name, field->second);
  if (const auto field = scope.known_fields.find(name); field != scope.known_fields.end()) {
    return field_value(name, field->second);
  }
  if (std::ranges::find(scope.constants, name) != scope.constants.end()) {
    return Expr(Symbol{.kind = Symbol::Kind::constant, .name = name});
  }
  if (scope.tables.contains(name))
    throw InputError(fmt::format("{0} is a table; write {0}(...) in a text, or call its Table in a program", name));
  if (name == "pi") return std::numbers::pi;
  if (name == "x" || name == "y" || name == "z") {
    const int axis = name[0] - 'x';
    if (axis < scope.dimension) return coordinate(axis);
    throw InputError(fmt::format("there is no coordinate {}: the mesh is {}D", name, scope.dimension));
  }
  if (name == "n") {
    if (scope.has_normal) return normal(scope.dimension);
    throw InputError("the normal n exists only in a density on faces");
  }
  if (name == time_name) throw InputError("t cannot be used: this problem has no time, which a table [time] gives it");
  if (name == "face_size") throw InputError("face_size exists only in a density of [[pde.boundary]] or [[pde.facet]]");
  throw InputError(unknown_name(name, scope));
}

Tensor test_function(const std::string& name, const Scope& scope) {
  if (!scope.has_test_functions) throw InputError("test functions exist only in a residual");
  const auto field = scope.fields.find(name);
  if (field == scope.fields.end()) {
    throw InputError(
        fmt::format("test needs the name of a field, but found {}; {}", in_quotes(name), list_fields(scope)));
  }
  return field_value(test_name(name), field->second);
}

void require_sides(const Scope& scope) {
  if (!scope.has_sides)
    throw InputError("jump and avg exist only on faces between cells, in a density of [[pde.facet]]");
}

void require_rates(const Scope& scope) {
  if (!scope.known_fields.contains(time_name)) {
    throw InputError("dt cannot be used: this problem has no time, which a table [time] gives it");
  }
  if (!scope.has_test_functions) throw InputError("dt exists only in a residual");
}

void require_in_scope(const Tensor& value, const Scope& scope) {
  const auto holds = [](const Tensor& whole, const Symbol& symbol) {
    return symbol.component < std::ssize(whole.entries());
  };
  const auto is_in_scope = [&](const Symbol& symbol) {
    if (symbol.kind == Symbol::Kind::coordinate) return symbol.component < scope.dimension;
    if (symbol.kind == Symbol::Kind::unknown) {
      if (is_open_unknown(symbol)) return true;
      throw InputError("the function uses the unknown of a solve outside its equation; use what solve returns");
    }
    if (symbol.kind == Symbol::Kind::normal) return holds(named_value("n", scope), symbol);
    if (symbol.side != Symbol::Side::none) require_sides(scope);
    if (split_level(symbol.name)) require_rates(scope);
    if (symbol.derivative >= scope.dimension) return false;
    if (symbol.name.starts_with('(') || scope.definitions.contains(symbol.name)) return true;  // made by the reader
    if (const std::size_t open = symbol.name.find('('); open != std::string::npos) {
      return holds(test_function(symbol.name.substr(open + 1, symbol.name.size() - open - 2), scope), symbol);
    }
    return holds(named_value(symbol.name, scope), symbol);
  };
  if (std::ranges::all_of(symbols(value.entries()), is_in_scope)) return;
  throw InputError("the function returns a traced value from another problem; build it from its own arguments");
}

}  // namespace infem::form
