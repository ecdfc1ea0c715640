#include <array>
#include <locale>

#include "base/nearest_name.hpp"
#include "infem/errors.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;
using doctest::Contains;
using infem::InputError;

namespace {

doctest::String error_of(const std::string& text, const Scope& names = scope()) {
  try {
    scalar(text, names);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string result;
  for (std::size_t index = 0; index < count; ++index) result += text;
  return result;
}

/// d0 is `first`; each further definition is `rule` with D for the one before.
Scope chain_of_definitions(int count, const std::string& first, const std::string& rule) {
  Scope names = scope();
  names.definitions["d0"] = {first, "define"};
  for (int index = 1; index <= count; ++index) {
    std::string text;
    for (const char c : rule) text += c == 'D' ? "d" + std::to_string(index - 1) : std::string(1, c);
    names.definitions["d" + std::to_string(index)] = {text, "define"};
  }
  return names;
}

}  // namespace

TEST_CASE("precedence, associativity and numbers") {
  const std::vector<std::pair<std::string, double>> expected{
      {"-2^2", -4},
      {"2^3^2", 512},
      {"2^-1", 0.5},
      {"2^-1^2*3", 1.5},
      {"8/4/2", 1},
      {"8 - 4 - 2", 2},
      {"1 + 2*-3 - +1", -6},
      {"-[1, 3][1]^2", -9},
      {"1 + 1 < 3", 1},
      {"(2 >= 2) + 10*(2 > 2) + 100*(2 <= 2) + 1000*(2 < 2)", 101},
      {"1 < 2 or 2 < 1 and 3 < 2", 1},
      {"2 and -3", 1},
      {".5 + 5. + 1e2 + 2.5E-1 + 1e+1", 115.75},
      {"\t cos( pi )\r\n+ 3\n", 2},
  };
  for (const auto& [text, number] : expected) {
    INFO(text);
    CHECK(scalar(text).number() == number);
  }
}

TEST_CASE("numbers are read the same way under a locale with decimal commas") {
  struct Comma : std::numpunct<char> {
    Comma() : std::numpunct<char>(1) {}
    [[nodiscard]] char do_decimal_point() const override { return ','; }
  };
  static Comma comma;
  const std::locale before = std::locale::global(std::locale(std::locale(), &comma));
  CHECK(scalar("1.5").number() == 1.5);
  CHECK(error_of("1,5") == Contains("decimals as 0.5"));
  std::locale::global(before);
}

TEST_CASE("an error names the place and shows it") {
  CHECK(error_of("exp(m) * gard(u)") ==
        "here: column 10: unknown name \"gard\"; the nearest known name is \"grad\"\n"
        "  exp(m) * gard(u)\n"
        "           ^");
  CHECK(error_of("u +\n\t2*z\n+ 1") ==
        "here: line 2 of the expression, column 4: there is no coordinate z: the mesh is 2D\n"
        "   2*z\n"
        "     ^");
  const doctest::String in_long_text = error_of(repeated("u + ", 1000) + "z" + repeated(" + u", 1000));
  CHECK(in_long_text == Contains("column 4001"));
  CHECK(in_long_text.size() < 300);
}

TEST_CASE("each kind of mistake has its own message and column") {
  const std::vector<std::pair<std::string, const char*>> expected{
      {"  ", "column 1: the expression is empty"},
      {"u +", "column 4: expected a number, a name or a bracket, but found the end of the expression"},
      {"u * * 2", "column 5: expected a number, a name or a bracket, but found \"*\""},
      {"sin(t)", "column 5: t cannot be used: this problem has no time"},
      {"dt(u)", "column 1: dt cannot be used: this problem has no time"},
      {"jump(u)", "column 1: jump and avg exist only on faces between cells"},
      {"2*avg(u)", "column 3: jump and avg exist only on faces between cells"},
      {"u**2", "column 2: unexpected \"**\"; write a power as a^b"},
      {"x == 1", "column 3: unexpected \"==\"; there is no test for equality"},
      {"u = 0", "column 3: unexpected \"=\"; an expression holds no equation"},
      {"x < 1 && y < 1", "column 7: unexpected \"&\"; write \"and\""},
      {"0 < x < 1", "column 7: comparisons do not chain"},
      {"1 \u2212 x", "column 3: unexpected \"\u2212\" (U+2212); write the ASCII minus sign"},
      {"1 \u2013 x", "column 3: unexpected \"\u2013\" (U+2013); write the ASCII minus sign"},
      {"x + \xff", "column 5: unexpected byte 0xFF"},
      {std::string("x\0y", 3), "column 2: unexpected byte 0x00"},
      {"2x", "column 1: \"2x\" is not a number"},
      {"1.2.3", "column 1: \"1.2.3\" is not a number"},
      {"u + 1e", "column 5: \"1e\" is not a number"},
      {"2 (x + 1)", "column 3: expected an operator before \"(\""},
      {"sin(2 x)", "column 7: expected an operator before \"x\""},
      {"u(x)", "column 1: \"u\" is not a function"},
      {"2*exp", "column 3: exp is a function; write exp(...)"},
      {"2*(u + 1", "column 3: \"(\" is never closed"},
      {"u + 1)", "column 6: \")\" closes no bracket"},
      {"[1, 2)", "column 6: expected \"]\", but found \")\""},
      {"(1, 2)", "column 1: parentheses hold one expression"},
      {"permeability", "column 1: unknown name \"permeability\"; the fields here are m, u"},
      {"Exp(m)", "the nearest known name is \"exp\""},
      {"nan", "column 1: unknown name"},
      {"max(u)", "column 1: max takes 2 arguments, but found 1"},
      {"identity(2)", "column 1: identity takes 0 arguments, but found 1"},
      {"test(2*u)", "column 1: test takes the name of a field"},
      {"test(x)", "column 1: test needs the name of a field, but found \"x\""},
      {"u + grad(u)", "column 3: + needs two operands of one shape, but found a scalar and a vector of 2"},
      {"grad(u)*grad(u)", "column 8: * cannot multiply a vector of 2 by a vector of 2; use dot"},
      {"u/n", "column 2: / needs a scalar on its right"},
      {"grad(u)^2", "column 8: ^ needs a scalar, but found a vector of 2"},
      {"abs(grad(u))", "column 1: abs needs a scalar"},
      {"inner(n, [1, 2, 3])", "column 1: inner needs two operands of one shape"},
      {"dot(n, [1, 2, 3])", "column 1: this product needs the last size"},
      {"tr([[1, 2]])", "column 1: tr needs a square matrix, but found a 1 by 2 matrix"},
      {"div(u)", "column 1: div needs a vector of 2"},
      {"curl([1, 2, 3])", "column 1: curl needs"},
      {"grad(identity())", "column 1: grad needs a scalar or a vector"},
      {"where(x < 1, n, 0)", "column 1: where needs two branches of one shape"},
      {"[[1, 2], [3]]", "column 1: the entries of a list need one shape"},
      {"[identity()]", "column 1: a list holds scalars, or the rows of a matrix"},
      {"[]", "column 1: a vector needs at least one entry"},
      {"grad(u)", "expected a scalar, but \"grad(u)\" is a vector of 2"},
      {"grad(u)[2]", "column 9: index 2 is out of range for a vector of 2; indices run from 0 to 1"},
      {"n[-1]", "column 3: an index is a constant whole number"},
      {"n[0.5]", "column 3: an index is a constant whole number"},
      {"n[x]", "column 3: an index is a constant whole number"},
      {"n[1e30]", "column 3: an index is a constant whole number"},
      {"identity()[0, 1]", "column 11: brackets hold one index"},
      {"u[0]", "column 3: an index needs a vector or a matrix"},
      {"-div(grad(u))", "column 2: this takes a second derivative of u"},
      {"div(n)", "column 1: only fields and coordinates can be differentiated"},
      {"1/0", "column 2: \"/\" gives a number that is not finite"},
      {"0/0", "column 2: \"/\" gives a number that is not finite"},
      {"u/(x - x)", "column 2: \"/\" gives a number that is not finite"},
      {"1e200*u*1e200", "column 8: \"*\" gives a number that is not finite"},
      {"0*sqrt(-1)", "column 3: \"sqrt\" gives a number that is not finite"},
      {"where(x < 1, u, log(0))", "column 17: \"log\" gives a number that is not finite"},
      {"u + 1e999", "column 5: \"1e999\" is out of range"},
  };
  for (const auto& [text, message] : expected) CHECK(error_of(text) == Contains(message));
  const Scope bare{.dimension = 2, .fields = {{"u", 1}}, .definitions = {}};
  CHECK(error_of("n[0]", bare) == Contains("column 1: the normal n exists only in a density on faces"));
  CHECK(error_of("test(u)", bare) == Contains("column 1: test functions exist only in a residual"));
}

TEST_CASE("definitions use each other in any order, and their faults are reported where they are") {
  Scope names = scope();
  names.definitions = {{"a", {"2*b", "file:1"}},       {"b", {"u + 1", "file:2"}}, {"broken", {"1 + z", "file:3"}},
                       {"p", {"1 + q", "file:4"}},     {"q", {"2*p", "file:5"}},   {"zero", {"0", "file:6"}},
                       {"ratio", {"1/zero", "file:7"}}};
  CHECK(scalar("a*a", names) == scalar("4*(u + 1)^2"));
  CHECK(error_of("a + broken", names) == Contains("file:3: column 5: there is no coordinate z"));
  CHECK(error_of("a + broken", names) == Contains("needed by here"));
  CHECK(error_of("p", names) == Contains("file:5: column 3: the definitions form a cycle: p -> q -> p"));
  CHECK(error_of("brokn", names) == Contains("the nearest known name is \"broken\""));
  CHECK(scalar("where(zero > 0, ratio, u) + where(zero <= 0, m, log(zero))", names) == scalar("u + m"));
  CHECK(error_of("where(zero > 0, ratio, u) + ratio", names) == Contains("column 29: \"ratio\" gives a number"));
  CHECK(error_of("where(zero <= 0, ratio, u)", names) == Contains("file:7: column 2"));
}

TEST_CASE("definitions that double at each step stay small") {
  const Expr last = scalar("d80", chain_of_definitions(80, "x", "sin(D)*cos(D) + D"));
  double expected = Point{}(of_axis(0));
  for (int step = 0; step < 80; ++step) expected += std::sin(expected) * std::cos(expected);
  CHECK(value(last) == near(expected));
  CHECK(value(scalar("d100", chain_of_definitions(100, "x", "D*D")), {{{of_axis(0), -1}}}) == 1);
}

TEST_CASE("the limits hold, and what is within them works") {
  CHECK(scalar(repeated("(", max_nesting) + "u" + repeated(")", max_nesting)) == field("u"));
  CHECK(error_of(repeated("(", max_nesting + 1) + "u") == Contains("nest more than 200 deep"));
  for (const std::string opening : {"(", "[", "-", "x^", "sin(", "n["}) {
    CHECK(error_of(repeated(opening, 100'000) + "u") == Contains("nest more than 200 deep"));
  }
  CHECK(scalar("d199", chain_of_definitions(199, "x", "D + 1")) == scalar("x + 199"));
  CHECK(error_of("d5000", chain_of_definitions(5000, "x", "D + 1")) == Contains("nest more than 200 deep"));
  CHECK(scalar("[" + repeated("1, ", max_list_size - 1) + "2][63]").number() == 2);
  CHECK(error_of("[" + repeated("1, ", max_list_size) + "2]") == Contains("at most 64 entries"));
  CHECK(error_of(std::string(max_expression_length, ' ') + "u") == Contains("the limit is 4000000"));
}

TEST_CASE("an expression that grows without bound is refused" * doctest::skip(is_sanitized)) {
  CHECK(error_of("d60", chain_of_definitions(60, "exp(sin(x*y))/(1 + x^2 + y^4)", "grad(D)[0]")) ==
        Contains("too large to trace"));
  CHECK(scalar("u + u") == 2 * field("u"));
}

TEST_CASE("names that the language uses are refused") {
  for (const std::string name : {"u", "log_k", "_p2", "T", "xi"}) CHECK_NOTHROW(require_free_name(name, "here"));
  for (const std::string name :
       {"", "2u", "a b", "a-b", "\u03ba", "x", "z", "t", "n", "pi", "dt", "avg", "test", "exp", "or"}) {
    INFO(name);
    CHECK_THROWS_AS(require_free_name(name, "here"), InputError);
  }
}

TEST_CASE("the nearest name is a plausible slip, or there is none") {
  const std::vector<std::string> keys{"delta", "gamma", "mean", "kind"};
  CHECK(infem::nearest_name("gama", keys) == "gamma");
  CHECK(infem::nearest_name("KIND", keys) == "kind");
  CHECK(infem::nearest_name("emna", keys) == "mean");
  CHECK_FALSE(infem::nearest_name("anisotropy", keys));
  CHECK_FALSE(infem::nearest_name("", keys));
}

TEST_CASE("mutated text either parses or throws InputError") {
  const std::array<std::string, 3> originals{
      "2*exp(m)*inner(sym(grad(u)), sym(grad(test(u)))) + 1.5e-1*div(u)*div(test(u))",
      "where(x < 0.5 and y >= 1 or m > 2, [[1, x], [2, y]]*u, -n/3)[1]^-2",
      "tr(transpose(grad(f*u))*identity()) - curl(u)"};
  const auto pieces = std::to_array<std::string_view>(
      {"(", ")", "[",  "]", ",", "^",   "-",     "*",      "/",        "<",    "=", "0",  "9e99",
       ".", " ", "\n", "u", "f", "[0]", "grad(", "\u2212", "\xe2\x88", "\xf0", "{", "/0", "+1"});
  Scope names = scope(2, 2);
  names.definitions = {{"f", {"sqrt(1 + x^2)", "define"}}};
  Dice dice(1);
  int parsed = 0;
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = originals.at(dice.below(originals.size()));
    for (std::size_t edits = 1 + dice.below(3); edits > 0; --edits) {
      const std::size_t at = dice.below(text.size() + 1);
      const std::size_t erased = dice.below(3);
      text.replace(at, erased, dice.below(4) == 0 ? "" : pieces.at(dice.below(pieces.size())));
    }
    INFO(text);
    try {
      values(parse(text, names, "here").entries());
      ++parsed;
    } catch (const InputError& error) {
      REQUIRE(doctest::String(error.what()) == Contains("column "));
      ++refused;
    }
  }
  CHECK(parsed > 100);
  CHECK(refused > 100);
}
