#include "form/parser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "form/calculus.hpp"
#include "form/curve.hpp"
#include "form/equation.hpp"
#include "form/lexer.hpp"
#include "form/node.hpp"
#include "form/vocabulary.hpp"
#include "infem/errors.hpp"

namespace infem::form {
namespace {

/// The unknown of a solve whose equation is being traced.
struct Binding {
  std::string name;
  Tensor value;
  std::map<std::string, Tensor> definitions{};  ///< those that hold an unknown, and so last only as long as this
};

/// A definition that is traced on its own has met the name of an unknown.
class NeedsUnknown : public std::exception {};

/// What an expression shares with the definitions that it uses.
struct Context {
  const Scope& scope;
  const std::string& origin;
  std::map<std::string, Tensor> definitions{};
  std::vector<std::string> open_definitions{};
  int nesting = 0;
  bool is_discarded = false;  ///< inside a branch of `where` that a constant condition rules out
  std::vector<Binding> bindings{};
  std::function<bool(const std::string&)> is_unknown{};

  /// Null if `name` is no unknown here.
  [[nodiscard]] const Tensor* unknown(const std::string& name) const {
    for (const Binding& binding : std::views::reverse(bindings)) {
      if (binding.name == name) return &binding.value;
    }
    if (is_unknown && !is_declared(name, scope) && !is_reserved(name) && is_unknown(name)) throw NeedsUnknown();
    return nullptr;
  }

  /// Null if the definition has not been traced.
  [[nodiscard]] const Tensor* traced(const std::string& name) const {
    if (definitions.contains(name)) return &definitions.at(name);
    if (bindings.empty() || !bindings.back().definitions.contains(name)) return nullptr;
    return &bindings.back().definitions.at(name);
  }
};

std::string describe(const Token& token) {
  return token.kind == Token::Kind::end ? "the end of the expression" : in_quotes(token.text);
}

bool is_comparison(const Token& token) { return token.text.starts_with('<') || token.text.starts_with('>'); }

bool is_finite(const Tensor& a) {
  return std::ranges::all_of(a.entries(), [](const Expr& entry) { return entry.node().is_finite; });
}

/// Whether a constant condition rules out the next argument of `where`, as in where(k > 0, 1/k, 0) with k defined as 0.
bool discards_next(const std::vector<Tensor>& arguments) {
  if (arguments.empty() || arguments[0].rank() != 0 || !arguments[0].scalar().number()) return false;
  return arguments.size() == (arguments[0].scalar().is_zero() ? 1 : 2);
}

Tensor trace_definition(const Scope::Definition& source, Context& context);

/// Why the definition `name` cannot be traced now; empty if it can.
std::string cycle_through(const std::string& name, const Context& context) {
  const std::vector<std::string>& open = context.open_definitions;
  const auto start = std::ranges::find(open, name);
  if (start == open.end()) return {};
  return fmt::format("the definitions form a cycle: {} -> {}", fmt::join(start, open.end(), " -> "), name);
}

Tensor named_definition(const std::string& name, Context& context) {
  if (const Tensor* const known = context.traced(name)) return *known;
  context.open_definitions.push_back(name);
  Tensor value = trace_definition(context.scope.definitions.at(name), context);
  context.open_definitions.pop_back();
  const bool is_bound = !context.bindings.empty() && std::ranges::any_of(symbols(value.entries()), is_open_unknown);
  return (is_bound ? context.bindings.back().definitions : context.definitions)
      .emplace(name, std::move(value))
      .first->second;
}

/// Recursive descent, with one function for each level of precedence, the loosest first.
class Parser {
 public:
  Parser(std::string_view text, const std::string& origin, Context& context)
      : lexer_(text, origin, context.open_definitions.empty() ? "" : "\n  needed by " + context.origin),
        context_(context) {
    if (text.size() > max_expression_length) {
      throw InputError(fmt::format("{}: the expression has {} characters; the limit is {}", origin, text.size(),
                                   max_expression_length));
    }
  }

  Tensor whole_text() {
    if (lexer_.peek().kind == Token::Kind::end) lexer_.fail(lexer_.peek(), "the expression is empty");
    Tensor value = disjunction();
    const Token& next = lexer_.peek();
    if (next.text == ")" || next.text == "]") lexer_.fail(next, describe(next) + " closes no bracket");
    if (next.text == ",") lexer_.fail(next, "unexpected \",\"; write a vector as [a, b], and decimals as 0.5");
    if (next.kind != Token::Kind::end) refuse_missing_operator();
    return value;
  }

 private:
  /// Runs one operation of the algebra, and blames its faults on the token `at`.
  template <class Operation>
  Tensor trace(const Token& at, const Operation& operation) const {
    try {
      Tensor result = operation();
      if (context_.is_discarded || is_finite(result)) return result;
    } catch (const InputError& error) {
      lexer_.fail(at, error.what());
    }
    lexer_.fail(at, describe(at) +
                        " gives a number that is not finite; look for a division by zero, an overflow, or "
                        "an argument outside the domain");
  }

  [[noreturn]] void refuse_missing_operator() const {
    lexer_.fail(lexer_.peek(), "expected an operator before " + describe(lexer_.peek()) + "; write a product as a*b");
  }

  Tensor disjunction() {
    Tensor left = conjunction();
    while (lexer_.peek().text == "or") {
      const Token token = lexer_.take();
      const Tensor right = conjunction();
      left = trace(token, [&] { return logical_or(left, right); });
    }
    return left;
  }

  Tensor conjunction() {
    Tensor left = comparison();
    while (lexer_.peek().text == "and") {
      const Token token = lexer_.take();
      const Tensor right = comparison();
      left = trace(token, [&] { return logical_and(left, right); });
    }
    return left;
  }

  Tensor comparison() {
    Tensor left = sum();
    if (!is_comparison(lexer_.peek())) return left;
    const Token token = lexer_.take();
    Tensor right = sum();
    if (is_comparison(lexer_.peek())) lexer_.fail(lexer_.peek(), "comparisons do not chain; write a < b and b < c");
    if (token.text.starts_with('>')) std::swap(left, right);
    return trace(token, [&] { return token.text.ends_with('=') ? less_equal(left, right) : less(left, right); });
  }

  Tensor sum() {
    Tensor left = product();
    while (lexer_.peek().text == "+" || lexer_.peek().text == "-") {
      const Token token = lexer_.take();
      const Tensor right = product();
      left = trace(token, [&] { return token.text == "+" ? left + right : left - right; });
    }
    return left;
  }

  Tensor product() {
    Tensor left = signed_power();
    while (lexer_.peek().text == "*" || lexer_.peek().text == "/") {
      const Token token = lexer_.take();
      const Tensor right = signed_power();
      left = trace(token, [&] { return token.text == "*" ? left * right : left / right; });
    }
    return left;
  }

  /// Every cycle of the grammar passes through here, so this is where the depth of the stack is bounded.
  Tensor signed_power() {
    if (context_.nesting++ > max_nesting) {
      lexer_.fail(lexer_.peek(),
                  fmt::format("brackets, signs, powers and definitions nest more than {} deep", max_nesting));
    }
    const Token sign = lexer_.peek();
    Tensor value = lexer_.accept("-") || lexer_.accept("+") ? signed_power() : power();
    --context_.nesting;
    return sign.text == "-" ? trace(sign, [&] { return -value; }) : value;
  }

  Tensor power() {
    Tensor base = indexed();
    if (lexer_.peek().text != "^") return base;
    const Token token = lexer_.take();
    const Tensor exponent = signed_power();
    return trace(token, [&] { return pow(base, exponent); });
  }

  Tensor indexed() {
    Tensor value = primary();
    while (lexer_.peek().text == "[") {
      const Token open = lexer_.take();
      const Token first = lexer_.peek();
      const std::vector<Tensor> indices = list(open, "]");
      if (indices.size() != 1) lexer_.fail(open, "brackets hold one index; write an entry of a matrix as A[i][j]");
      const double index = indices[0].rank() == 0 ? indices[0].scalar().number().value_or(-1) : -1;
      if (index < 0 || index != std::floor(index) || index > std::numeric_limits<int>::max()) {
        lexer_.fail(first, "an index is a constant whole number, counted from 0");
      }
      value = trace(first, [&] { return value[static_cast<int>(index)]; });
    }
    return value;
  }

  Tensor primary() {
    const Token token = lexer_.take();
    if (token.kind == Token::Kind::number) return trace(token, [&] { return Tensor(token.number); });
    if (token.kind == Token::Kind::name && token.text != "and" && token.text != "or") return named(token);
    if (token.text == "[") {
      const std::vector<Tensor> entries = list(token, "]");
      return trace(token, [&] { return stack(entries); });
    }
    if (token.text != "(") lexer_.fail(token, "expected a number, a name or a bracket, but found " + describe(token));
    const std::vector<Tensor> inside = list(token, ")");
    if (inside.size() != 1) lexer_.fail(token, "parentheses hold one expression; write a vector as [a, b]");
    return inside.front();
  }

  /// The comma-separated expressions after the bracket `open`, and the bracket `close`.
  std::vector<Tensor> list(const Token& open, std::string_view close, bool is_select = false) {
    std::vector<Tensor> entries;
    if (lexer_.accept(close)) return entries;
    do {
      if (entries.size() == max_list_size)
        lexer_.fail(open, fmt::format("a list holds at most {} entries", max_list_size));
      const bool was_discarded = context_.is_discarded;
      context_.is_discarded = was_discarded || (is_select && discards_next(entries));
      entries.push_back(disjunction());
      context_.is_discarded = was_discarded;
    } while (lexer_.accept(","));
    if (lexer_.accept(close)) return entries;
    const Token& next = lexer_.peek();
    if (next.kind == Token::Kind::end) lexer_.fail(open, describe(open) + " is never closed");
    if (next.text != ")" && next.text != "]") refuse_missing_operator();
    lexer_.fail(next, fmt::format("expected \"{}\", but found {}", close, describe(next)));
  }

  Tensor named(const Token& token) {
    if (token.text == "test") return test(token);
    const std::string name(token.text);
    const bool is_called = lexer_.peek().text == "(";
    if (is_called && context_.scope.tables.contains(name)) return table(token, context_.scope.tables.at(name));
    const Tensor* const unknown = is_called && find_function(name) != nullptr ? nullptr : context_.unknown(name);
    if (is_called || (unknown == nullptr && !is_declared(name, context_.scope))) {
      if (name == "solve") return inner_solve(token);
      if (const Function* const function = find_function(name)) return call(token, *function);
    }
    Tensor value = unknown != nullptr ? *unknown
                   : context_.scope.definitions.contains(name)
                       ? definition(token, name)
                       : trace(token, [&] { return named_value(name, context_.scope); });
    if (is_called) {
      lexer_.fail(token,
                  fmt::format("{} is not a function; write a product as a*(b), an entry as a[0]", describe(token)));
    }
    return value;
  }

  Tensor test(const Token& token) {
    const bool is_open = lexer_.accept("(");
    const Token field = lexer_.take();
    if (!is_open || field.kind != Token::Kind::name || !lexer_.accept(")")) {
      lexer_.fail(token, "test takes the name of a field and nothing else, as in test(u), test(u)[0] or grad(test(u))");
    }
    return trace(token, [&] { return test_function(std::string(field.text), context_.scope); });
  }

  Tensor call(const Token& token, const Function& function) {
    const Token open = lexer_.take();
    if (open.text != "(") {
      lexer_.fail(token,
                  fmt::format("{0} is a function; write {0}({1})", function.name, function.arity > 0 ? "..." : ""));
    }
    const std::vector<Tensor> arguments = list(open, ")", function.name == "where");
    if (arguments.size() != function.arity) {
      lexer_.fail(token, fmt::format("{} takes {} argument{}, but found {}", function.name, function.arity,
                                     function.arity == 1 ? "" : "s", arguments.size()));
    }
    return trace(token, [&] {
      if (function.require != nullptr) function.require(context_.scope);
      return function.trace(function, arguments, context_.scope.dimension);
    });
  }

  Tensor table(const Token& token, const Expr& curve) {
    const std::vector<Tensor> arguments = list(lexer_.take(), ")");
    if (arguments.size() != 1) {
      lexer_.fail(token, fmt::format("the table {} takes 1 argument, but found {}", token.text, arguments.size()));
    }
    return trace(token, [&] { return Tensor(look_up(curve, scalar_for(token.text, arguments[0]))); });
  }

  /// Up to the comma or the bracket that ends it.
  void skip_argument() {
    for (int depth = 0; lexer_.peek().kind != Token::Kind::end; lexer_.take()) {
      const std::string_view text = lexer_.peek().text;
      if (text == "(" || text == "[") ++depth;
      if ((text == ")" || text == "]") && depth-- == 0) return;
      if (text == "," && depth == 0) return;
    }
  }

  /// The guess is read before the equation, since it gives the unknown its shape.
  Tensor inner_solve(const Token& token) {
    constexpr const char* usage = "write solve(NAME, equation, guess) or solve(NAME, equation, guess, lower, upper)";
    const Token open = lexer_.take();
    const Token unknown = lexer_.take();
    if (open.text != "(" || unknown.kind != Token::Kind::name || !lexer_.accept(",")) lexer_.fail(token, usage);
    const std::string name(unknown.text);
    if (is_reserved(name) || is_declared(name, context_.scope)) {
      lexer_.fail(unknown, describe(unknown) + " has a meaning already; give the unknown of solve another name");
    }
    Lexer at_equation = lexer_;
    skip_argument();
    if (!lexer_.accept(",")) lexer_.fail(token, usage);
    const std::vector<Tensor> rest = list(open, ")");
    if (rest.size() != 1 && rest.size() != 3) lexer_.fail(token, usage);
    std::swap(lexer_, at_equation);

    bool is_in_equation = false;  // whose errors have their place
    const auto equation = [&](const Tensor& value) {
      is_in_equation = true;
      context_.bindings.push_back({name, value});
      Tensor residual = disjunction();
      context_.bindings.pop_back();
      if (lexer_.peek().text != ",") refuse_missing_operator();
      is_in_equation = false;
      return residual;
    };
    Tensor root;
    try {
      root = solve(equation, rest[0], rest.size() == 3 ? std::optional(Bounds{rest[1], rest[2]}) : std::nullopt);
    } catch (const InputError& error) {
      if (is_in_equation) throw;
      lexer_.fail(token, error.what());
    }
    if (!context_.is_discarded && !is_finite(root)) {
      lexer_.fail(token, "solve finds no root; give it a better guess, or bounds between which the sign changes");
    }
    lexer_ = std::move(at_equation);
    return root;
  }

  Tensor definition(const Token& token, const std::string& name) {
    if (const Tensor* const known = context_.traced(name)) return trace(token, [&] { return *known; });
    if (const std::string cycle = cycle_through(name, context_); !cycle.empty()) lexer_.fail(token, cycle);
    return named_definition(name, context_);
  }

  Lexer lexer_;
  Context& context_;
};

Tensor trace_function(const TracedFunction& function, Context& context) {
  const auto named = [&](const std::string& name) {
    if (const Tensor* const unknown = context.unknown(name)) return *unknown;
    if (!context.scope.definitions.contains(name)) return named_value(name, context.scope);
    if (const std::string cycle = cycle_through(name, context); !cycle.empty()) throw InputError(cycle);
    return named_definition(name, context);
  };
  Tensor value = function({context.scope.dimension, named});
  require_in_scope(value, context.scope);
  if (is_finite(value)) return value;
  throw InputError(
      "the function gives a number that is not finite; look for a NaN among its constants, a division by zero, an "
      "overflow, or an argument outside the domain");
}

template <class Trace>
Tensor blaming(const std::string& origin, const Trace& trace) {
  try {
    return trace();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", origin, error.what()));
  }
}

Tensor trace_definition(const Scope::Definition& source, Context& context) {
  if (source.function) return blaming(source.origin, [&] { return trace_function(source.function, context); });
  if (!source.entries.empty()) {
    std::vector<Tensor> entries;
    for (const Scope::Definition& entry : source.entries) entries.push_back(trace_definition(entry, context));
    return blaming(source.origin, [&] { return stack(entries); });
  }
  if (source.field.empty()) return Parser(source.text, source.origin, context).whole_text();
  if (source.cases.empty()) return field_value(source.field, source.components);
  Tensor value = trace_definition(source.cases.front(), context);
  for (std::size_t i = 1; i < source.cases.size(); ++i) {
    const Tensor next = trace_definition(source.cases[i], context);
    if (next.shape() != value.shape()) {
      throw InputError(fmt::format("{}: this is {}, but the first of its kind is {}", source.cases[i].origin,
                                   describe_shape(next), describe_shape(value)));
    }
    value = where(less(field(source.field), static_cast<double>(i) - 0.5), value, next);
  }
  return value;
}

}  // namespace

Tensor parse(std::string_view text, const Scope& scope, const std::string& origin) {
  const NodeBudget budget(max_traced_size);
  Context context{scope, origin};
  return Parser(text, origin, context).whole_text();
}

Tensor parse(const Scope::Definition& source, const Scope& scope) {
  const NodeBudget budget(max_traced_size);
  Context context{scope, source.origin};
  return trace_definition(source, context);
}

Expr parse_scalar(std::string_view text, const Scope& scope, const std::string& origin) {
  const Tensor value = parse(text, scope, origin);
  if (value.rank() != 0) {
    throw InputError(
        fmt::format("{}: expected a scalar, but {} is {}; take an entry with [0], or contract with inner(a, b)", origin,
                    in_quotes(text), describe_shape(value)));
  }
  return value.scalar();
}

Expr parse_scalar(const Scope::Definition& source, const Scope& scope) {
  if (!source.text.empty()) return parse_scalar(source.text, scope, source.origin);
  const Tensor value = parse(source, scope);
  if (value.rank() == 0) return value.scalar();
  throw InputError(fmt::format("{}: expected a scalar, but found {}", source.origin, describe_shape(value)));
}

void check_definition(const Scope::Definition& source, const Scope& scope,
                      const std::function<bool(const std::string&)>& is_unknown) {
  const NodeBudget budget(max_traced_size);
  Context context{.scope = scope, .origin = source.origin, .is_unknown = is_unknown};
  try {
    trace_definition(source, context);
  } catch (const NeedsUnknown&) {  // NOLINT(bugprone-empty-catch): its solve checks it
  }
}

bool solves_for(std::string_view text, std::string_view name) {
  const auto takes = [](std::string_view& rest, std::string_view word) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  };
  for (std::size_t at = text.find("solve"); at != std::string_view::npos; at = text.find("solve", at + 1)) {
    std::string_view rest = text.substr(at);
    if (takes(rest, "solve") && takes(rest, "(") && takes(rest, name) && takes(rest, ",")) return true;
  }
  return false;
}

void require_free_name(const std::string& name, const std::string& origin) {
  if (!is_identifier(name)) {
    throw InputError(fmt::format("{}: {} cannot be a name; use ASCII letters, digits and _, with no digit first",
                                 origin, in_quotes(name)));
  }
  if (is_reserved(name)) {
    throw InputError(fmt::format("{}: {} has a meaning in expressions; choose another name", origin, in_quotes(name)));
  }
}

}  // namespace infem::form
