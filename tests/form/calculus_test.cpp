#include "form/calculus.hpp"

#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

Expr by_forward_mode(const Expr& expression, const Symbol& by) {
  return derivative(expression, [&by](const Symbol& symbol) { return Expr(symbol == by ? 1 : 0); });
}

Expr by_reverse_mode(const Expr& expression, const Symbol& by) { return partial_derivatives(expression, {&by, 1})[0]; }

/// The first and second derivative by u at m = 2, in both modes.
void check_slopes(const std::string& text, double u, double first, double second) {
  INFO(text, " at u = ", u);
  const Point point{{{of_field("u"), u}, {of_field("m"), 2}}};
  for (const auto inner_mode : {by_forward_mode, by_reverse_mode}) {
    const Expr slope = inner_mode(scalar(text), of_field("u"));
    CHECK(value(slope, point) == near(first));
    for (const auto outer_mode : {by_forward_mode, by_reverse_mode}) {
      CHECK(value(outer_mode(slope, of_field("u")), point) == near(second));
    }
  }
}

}  // namespace

TEST_CASE("derivatives match closed forms") {
  const double u = 0.7;
  check_slopes("u^3 - m/u", u, 3 * u * u + 2 / (u * u), 6 * u - 4 / (u * u * u));
  check_slopes("exp(m*u)", u, 2 * std::exp(2 * u), 4 * std::exp(2 * u));
  check_slopes("log(u)", u, 1 / u, -1 / (u * u));
  check_slopes("sqrt(u)", u, 0.5 / std::sqrt(u), -0.25 * std::pow(u, -1.5));
  check_slopes("sin(u) + 2*cos(u)", u, std::cos(u) - 2 * std::sin(u), -std::sin(u) - 2 * std::cos(u));
  check_slopes("tanh(u)", u, std::pow(std::cosh(u), -2), -2 * std::sinh(u) * std::pow(std::cosh(u), -3));
  check_slopes("u^u", u, std::pow(u, u) * (std::log(u) + 1), std::pow(u, u) * (std::pow(std::log(u) + 1, 2) + 1 / u));
  check_slopes("10^u", u, std::pow(10, u) * std::log(10), std::pow(10, u) * std::pow(std::log(10), 2));
  check_slopes("u^100", -1, -100, 9900);
  check_slopes("u^m", -3, -6, 2);
  check_slopes("u*abs(u)", -3, 6, -2);
}

TEST_CASE("a NaN or an infinity in the branch not taken stays out of derivatives") {
  check_slopes("where(u > 0, sqrt(u), u^2)", -1, -2, 2);
  check_slopes("where(u > 0, u*log(u), 0)", 0, 0, 0);
  check_slopes("where(u <= 0, 3*u, exp(u*log(u)))", -1, 3, 0);
  check_slopes("where(u < 100, u, log(1 + exp(u)))", 1, 1, 0);
  check_slopes("where(u > 100, u, log(1 + exp(u)))", 1000, 1, 0);
  check_slopes("where(u > 0, where(m > 0, u^0.3, 1), 2*u)", -1, 2, 0);
  check_slopes("where(u > 0, exp(log(u)), u) + where(u > 1, sin(log(u)), u^2)", -1, -1, 2);
  check_slopes("where(sqrt(u) > 1, u^1.3, 5*u)", -1, 5, 0);
  check_slopes("max(log(u), u - 5)", 0, 1, 0);
  check_slopes("min(1/u, 4*u + 1)", 0, 4, 0);
}

TEST_CASE("powers and kinks have finite derivatives at zero") {
  check_slopes("u^2", 0, 0, 2);
  check_slopes("u^2.5", 0, 0, 0);
  check_slopes("u^m", 0, 0, 2);
  check_slopes("u^(m - 1)", 0, 1, 0);
  check_slopes("u^(m - 2)", 0, 0, 0);
  check_slopes("(m - 2)^u", 3, 0, 0);
  check_slopes("abs(u)", 0, 0, 0);
  check_slopes("abs(u)^1.5", 0, 0, 0);
  check_slopes("(u^2)^1.5", 0, 0, 0);
  check_slopes("(1 + sqrt(u^2))*u", 0, 1, 0);
  check_slopes("max(u, 0) + min(u, 0)^2", 0, 0, 0);
}

TEST_CASE("symbols are listed in order, and replaced all at once") {
  const std::vector expressions{scalar("u*grad(u)[1] + y"), scalar("m + u")};
  CHECK(symbols(expressions) == std::vector{of_axis(1), of_field("m"), of_field("u"), of_field("u", 0, 1)});
  const Expr swapped = substitute(
      scalar("u - m^2"), [](const Symbol& symbol) { return std::optional(field(symbol.name == "u" ? "m" : "u")); });
  CHECK(swapped == scalar("m - u^2"));
  CHECK(rename_field(scalar("x*grad(u)[1] + u - m"), "u", "m") == scalar("x*grad(m)[1]"));
  CHECK(depends_on_field(scalar("where(grad(u)[0] < 0, 1, x)"), "u"));
  CHECK_FALSE(depends_on_field(scalar("test(u)"), "u"));
}

TEST_CASE("a named constant is an input, with a derivative of its own and none in space") {
  const Symbol rate{Symbol::Kind::constant, "u"};
  const Expr expression = Expr(rate) * field("u");
  CHECK(partial_derivatives(expression, std::vector{rate, of_field("m")}) == std::vector<Expr>{field("u"), 0});
  CHECK(grad(expression, 2)[0].scalar() == Expr(rate) * field("u", 0, 0));
}

TEST_CASE("all partial derivatives together cost a small multiple of the expression") {
  std::vector<Symbol> by;
  Expr expression = coordinate(0);
  for (int component = 0; component < 200; ++component) {
    by.push_back(of_field("u", component));
    expression = max(sin(expression * Expr(by.back())), 0.1 * expression) + 1;
  }
  CHECK(compile(partial_derivatives(expression, by)).code.size() < 5 * compile({&expression, 1}).code.size());
}
