#include <fmt/format.h>
#include <algorithm>
#include <numbers>

#include "form/calculus.hpp"
#include "form/curve.hpp"
#include "form/equation.hpp"
#include "form/structure.hpp"
#include "infem/errors.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

Point with_u(double u, double m = 0.7) { return {{{of_field("u"), u}, {of_field("m"), m}}}; }

Expr by_u(const Expr& a) {
  return derivative(a, [](const Symbol& symbol) { return Expr(symbol == of_field("u") ? 1 : 0); });
}

doctest::Approx relatively_near(double expected, double tolerance) { return near(expected, tolerance).scale(1e-290); }

/// The value and its derivatives by u and m up to the third, forwards and in reverse.
std::vector<Expr> with_derivatives(const Expr& a) {
  const std::vector by{of_field("u"), of_field("m")};
  const std::vector<Expr> first = partial_derivatives(a, by);
  return {a, by_u(a), by_u(by_u(a)), by_u(by_u(by_u(a))), first[0], first[1], partial_derivatives(first[1], by)[0]};
}

void check_alike(const std::string& implicit, const std::string& explicit_form) {
  INFO(implicit);
  const std::vector<Expr> found = with_derivatives(scalar(implicit)),
                          expected = with_derivatives(scalar(explicit_form));
  for (const Point& point : {with_u(0.4), with_u(1.7, 0.2)}) {
    const std::vector<double> a = values(found, point), b = values(expected, point);
    for (std::size_t i = 0; i < a.size(); ++i) CHECK(a[i] == near(b[i], 1e-12));
  }
}

std::string refusal_of(const std::string& text, const Scope& names = scope()) {
  try {
    parse(text, names, "here");
  } catch (const infem::InputError& error) {
    return error.what();
  }
  return "no error";
}

Expr leaf_through(const std::vector<double>& x, const std::vector<double>& y,
                  Curve::Interpolation interpolation = Curve::Interpolation::spline,
                  Curve::Outside outside = Curve::Outside::linear) {
  return curve_leaf({x, y, interpolation, outside});
}

/// The turns of the outermost loop, found by counting them in an added slot.
int turns_of(const Expr& expression, const Point& point) {
  Tape tape = compile({&expression, 1});
  const std::int32_t counter = tape.slot_count(), one = counter + 1;
  const auto repeat = std::ranges::find(tape.code, Opcode::repeat, &Instruction::opcode);
  ++repeat->detail;
  tape.code.insert(repeat, {Opcode::add, counter, counter, one, 0});
  std::vector<double> slots(one + 1);
  std::ranges::transform(tape.inputs, slots.begin(), point);
  slots[one] = 1;
  evaluate(tape, slots);
  return static_cast<int>(slots[counter]);
}

}  // namespace

TEST_CASE("the rarer functions keep their digits over their whole range, and have the right slopes") {
  const std::vector<std::pair<std::string, double (*)(double)>> functions{
      {"tan", ::tan},     {"asin", ::asin},   {"acos", ::acos},   {"atan", ::atan},   {"sinh", ::sinh},
      {"cosh", ::cosh},   {"asinh", ::asinh}, {"acosh", ::acosh}, {"atanh", ::atanh}, {"erf", ::erf},
      {"log1p", ::log1p}, {"expm1", ::expm1}, {"floor", ::floor}};
  for (const auto& [name, reference] : functions) {
    const Expr f = scalar(name + "(u)");
    for (const double size : {0.0, 1e-200, 1e-9, 0.3, 1 - 1e-12, 1.0, 1 + 1e-12, 2.5, 40.0, 710.3, 1e10, 1e308}) {
      for (const double u : {size, -size}) {
        INFO(name, " at ", u);
        const double found = value(f, with_u(u)), expected = reference(u);
        if (std::isfinite(expected)) CHECK(found == relatively_near(expected, 2e-15));
        if (std::isinf(expected)) CHECK(found == expected);
        if (std::isnan(expected)) CHECK(std::isnan(found));
      }
    }
    const double u = name == "acosh" ? 1.6 : 0.6, h = 1e-4;
    CHECK(value(by_u(f), with_u(u)) == near((reference(u + h) - reference(u - h)) / (2 * h), 1e-7));
    CHECK(value(by_u(by_u(f)), with_u(u)) ==
          near((reference(u + h) - 2 * reference(u) + reference(u - h)) / h / h, 1e-6));
  }
  for (const double y : {0.0, 1e-200, -0.3, 2.0, -1e200}) {
    for (const double x : {0.0, -1e-200, 0.3, -2.0, 1e200}) {
      CHECK(value(scalar("atan2(u, m)"), with_u(y, x)) == relatively_near(std::atan2(y, x), 1e-15));
    }
  }
  check_alike("atan2(u, -m)", "pi - atan(u/m)");
  CHECK(values({scalar("sign(u)"), scalar("sign(m)"), scalar("sign(u + 2)")}, with_u(-2)) ==
        std::vector<double>{-1, 1, 0});
}

TEST_CASE("a user's name may be that of a rarer function") {
  Scope names = scope();
  names.definitions["floor"] = {"2.5*u", "there"};
  CHECK_NOTHROW(require_free_name("floor", "there"));
  CHECK(value(scalar("floor + floor(floor)", names), with_u(1)) == 4.5);
}

TEST_CASE("det and inv") {
  for (const std::string matrix : {"[[u]]", "[[u, 2], [m, x]]", "[[u, 2, y], [m, x, -1], [3, u*m, 0]]"}) {
    const Tensor product = parse(fmt::format("inv({0}) * {0}", matrix), scope(), "here");
    const std::vector<double> entries = values(product.entries());
    for (int i = 0; i < std::ssize(entries); ++i) CHECK(entries[i] == near(i % (product.shape()[0] + 1) == 0 ? 1 : 0));
  }
  CHECK(scalar("det([[2, 0, 1], [1, 3, 2], [1, 1, 4]])").number() == 18.0);
  CHECK(refusal_of("inv([[1, 2, 3], [4, 5, 6]])").c_str() == doctest::Contains("square"));
}

TEST_CASE("a spline passes through its points and is smooth everywhere, in any order of the points") {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    std::vector<double> x, y;
    for (std::uint64_t i = 0; i < 2 + 3 * seed; ++i) {
      x.push_back(static_cast<double>(i) + 0.9 * infem::random_uniform(seed, i));
      y.push_back(infem::random_normal(seed + 10, i));
    }
    const Expr leaf = leaf_through(x, y), f = look_up(leaf, field("u"));
    CHECK(leaf == leaf_through({x.rbegin(), x.rend()}, {y.rbegin(), y.rend()}));
    const std::vector<Expr> orders{f, by_u(f), by_u(by_u(f))};
    for (std::size_t i = 0; i < x.size(); ++i) {
      CHECK(look_up(leaf, x[i]).number() == y[i]);
      const std::vector<double> left = values(orders, with_u(x[i] - 1e-11)),
                                right = values(orders, with_u(x[i] + 1e-11));
      for (int order = 0; order < 3; ++order) CHECK(left[order] == near(right[order], 1e-8));
    }
    const double slope = value(orders[1], with_u(x.back()));
    CHECK(value(f, with_u(x.back() + 50)) == near(y.back() + 50 * slope));
  }
}

TEST_CASE("a monotone table never overshoots, where a spline does") {
  const std::vector<double> x{0, 1, 1.1, 3, 3.2, 7}, y{0, 0, 5, 5.1, 2, 1.9};
  const auto overshoots = [&](Curve::Interpolation interpolation) {
    const Expr leaf = leaf_through(x, y, interpolation);
    int count = 0;
    for (std::size_t i = 0; i + 1 < x.size(); ++i) {
      for (const double share : {0.02, 0.3, 0.5, 0.7, 0.98}) {
        const double found = look_up(leaf, std::lerp(x[i], x[i + 1], share)).number().value();
        count += (found - y[i]) * (found - y[i + 1]) > 0 ? 1 : 0;
      }
    }
    return count;
  };
  CHECK(overshoots(Curve::Interpolation::monotone) == 0);
  CHECK(overshoots(Curve::Interpolation::spline) > 0);
}

TEST_CASE("a table's tape does not grow with its rows, and its ends can be strict") {
  std::vector<double> x, y;
  for (int i = 0; i <= 5000; ++i) {
    x.push_back(std::numbers::pi * std::pow(i / 5000.0, 1.3));
    y.push_back(std::sin(x.back()));
  }
  const Expr f = look_up(leaf_through(x, y, Curve::Interpolation::spline, Curve::Outside::error), field("u"));
  const Tape tape = compile(std::vector{f, by_u(f), by_u(by_u(f))});
  CHECK(tape.code.size() < 25);
  CHECK(std::ranges::count(tape.code, Opcode::locate, &Instruction::opcode) == 1);
  CHECK(value(by_u(f), with_u(1)) == near(std::cos(1.0), 1e-9));
  CHECK(value(f, with_u(x.back())) == near(0));
  for (const double u : {-1e-6, 3.2, std::nan("")}) CHECK(std::isnan(value(f, with_u(u))));
  CHECK_THROWS_WITH(leaf_through({1, 2, 1}, {1, 2, 3}), doctest::Contains("x = 1 twice, at entry 0 and entry 2"));
  CHECK_THROWS_WITH(leaf_through({1}, {1}), doctest::Contains("needs 2 to"));
  CHECK_THROWS_WITH(leaf_through({1, 2}, {1}), doctest::Contains("a y for each x"));
  CHECK_THROWS_WITH(leaf_through({1, 2}, {1, NAN}), doctest::Contains("entry 1"));
}

TEST_CASE("an inner solve has the derivatives of its explicit root") {
  check_alike("solve(s, sinh(s) - u*m, 0)", "asinh(u*m)");
  check_alike("solve(s, s^2 + m*s - u, 1, 0, 10)", "(sqrt(m^2 + 4*u) - m)/2");
  check_alike("solve(s, exp(s) - u, m, 20, -20)", "log(u)");
  check_alike("solve(s, solve(r, exp(r) - s, 0) - u*m, 1)", "exp(u*m)");
  check_alike("solve(s, solve(s, s^3 - u, 1) - s^2, 1)", "u^(1/6)");
  check_alike("solve(s, where(u < 9, s - u^2, s - sqrt(u - 9)), 0)", "u^2");
  check_alike("solve(s, [s[1]^2 - u, s[0]*s[1] - m], [1, 1])[0]", "m/sqrt(u)");
  check_alike("solve(s, [s[3] - u, s[0]*s[3] - m, exp(s[1]) - s[0], s[2]*s[3] + s[1] - 1], [1, 1, 1, 1])[2]",
              "(1 - log(m/u))/u");
  check_alike("tr(solve(S, S*S - [[u, m], [0, 4]], identity()))", "sqrt(u) + 2");
  check_alike("grad(solve(s, sinh(s) - u*x, 0))[0]", "grad(asinh(u*x))[0]");
  CHECK(scalar("solve(s, s^2 - 2, 1)").number().value() == near(std::numbers::sqrt2, 3e-16));
}

TEST_CASE("an inner solve reaches round-off in any units") {
  for (const double unknown : {1e-30, 1.0, 1e30}) {
    for (const double equation : {1e-40, 1.0, 1e40}) {
      const auto scalar_equation = [&](const Tensor& s) { return equation * (exp(s / unknown) - field("u")); };
      for (const auto& bounds : {std::optional<Bounds>(), std::optional(Bounds{-700 * unknown, 700 * unknown})}) {
        const Expr root = solve(scalar_equation, 0, bounds).scalar();
        for (const double u : {1e-8, 0.3, 1e30})
          CHECK(value(root, with_u(u)) == relatively_near(unknown * std::log(u), 1e-15));
      }
      const auto pair = [&](const Tensor& s) {
        return stack(std::vector{equation * (s[0] * s[1] / unknown - field("u")), s[0] / unknown - s[1] * s[1]});
      };
      const Tensor roots = solve(pair, stack(std::vector<Tensor>{unknown, 1}));
      CHECK(value(roots[0].scalar(), with_u(27)) == relatively_near(9 * unknown, 1e-15));
    }
  }
  CHECK(value(scalar("solve(s, s + s^3 - u, 1)"), with_u(0)) == 0);
  CHECK(values(parse("solve(s, [0.3*s[0], 5*s[0] + s[1]^3 - u], [0.7, 1])", scope(), "here").entries(), with_u(8)) ==
        std::vector<double>{0, 2});
}

TEST_CASE("a bracket finds the roots that Newton's method alone misses") {
  for (const char* equation :
       {"atan(1e6*(s - u))", "(s - u)^3", "sign(s - u)*abs(s - u)^0.2", "max(s - u, -1e-3)", "tanh(s - u)"}) {
    for (const double u : {-40.0, 0.0, 0.3, 1e3}) {
      INFO(equation, " with u = ", u);
      CHECK(value(scalar(std::string("solve(s, ") + equation + ", 77, -1e9, 1e3)"), with_u(u)) == near(u, 1e-14));
    }
  }
}

TEST_CASE("no root gives NaN, and never a number") {
  for (const char* text :
       {"solve(s, s^2 + u, 1)", "solve(s, exp(s) + u, 0)", "solve(s, sin(s) + 1 + u, 1)", "solve(s, s - u, 0, 1, 2)",
        "solve(s, 1/(s - u), 0.1, 0, 1)", "solve(s, s + where(s < u, -1, 1), 0, -3, 3)", "solve(s, s - log(-u), 0)",
        "solve(s, [s[0] + s[1] - u, s[0] + s[1]], [0, 0])[1]"}) {
    INFO(text);
    CHECK(std::isnan(value(scalar(text), with_u(0.3))));
  }
}

TEST_CASE("one loop serves all derivatives, and stops at once in a branch that is not taken") {
  const Expr guarded = scalar("where(u > 0, m*solve(s, s^2 - u, 1), 3*u)");
  const std::vector<Expr> all = with_derivatives(guarded);
  CHECK(std::ranges::count(compile(all).code, Opcode::repeat, &Instruction::opcode) == 1);
  CHECK(values(all, with_u(-2)) == std::vector<double>{-6, 3, 0, 0, 3, 0, 0});
  for (const Expr& output : {all[0], all[2], all[6]}) CHECK(turns_of(output, with_u(-2)) == 1);
  CHECK(turns_of(guarded, with_u(2)) == 6);
  CHECK(value(scalar("where(u > 5, solve(s, s^2 - u, 1), 0) + solve(s, s^2 - u, 1)"), with_u(4)) == 2);
  CHECK(value(scalar("where(solve(s, s^2 - u, 1) > 1, solve(s, s^2 - u, 1), 0)"), with_u(4)) == 2);
}

TEST_CASE("structure and renaming see through tables and solves") {
  Scope names = scope();
  names.tables.emplace("k", leaf_through({0, 1, 2}, {1, 3, 4}));
  const Expr density = scalar("k(m)*solve(s, k(s) - m, 0)*inner(grad(u), grad(test(u)))", names);
  CHECK(is_symmetric(density, "u", "test(u)"));
  CHECK_FALSE(is_affine_in(density, "m"));
  CHECK(symbols({&density, 1}).size() == 5);
  CHECK_FALSE(depends_on_field(rename_field(density, "m", "q"), "m"));
  CHECK(value(scalar("k(solve(s, k(s) - u, 0))", names), with_u(3.3)) == near(3.3, 1e-15));
}

TEST_CASE("definitions may use the unknown of a solve") {
  Scope names = scope();
  names.definitions = {{"cube", {"s^3", "there"}}, {"root", {"solve(s, cube - u, 1)", "there"}}};
  CHECK(value(scalar("solve(s, cube + root - 29, 1) + root", names), with_u(8)) == near(5));
  CHECK(refusal_of("root + cube", names).c_str() == doctest::Contains("unknown name \"s\""));
}

TEST_CASE("a faulty solve says what is wrong") {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"solve(s - u, 0)", "write solve(NAME"},
      {"solve(s, s - u)", "write solve(NAME"},
      {"solve(s, s - u, 0, 1)", "write solve(NAME"},
      {"solve(u, u - 1, 0)", "has a meaning already"},
      {"solve(s, u - 1, 0)", "does not hold its unknown"},
      {"solve(s, floor(s) - u, 0)", "no slope"},
      {"solve(s, s 2, 0)", "expected an operator"},
      {"solve(s, s - u, s)", "unknown name"},
      {"solve(s, s[0] - u, [0, 0])", "needs the shape of its guess"},
      {"solve(s, s - grad(u), [0, 0], 0, 1)", "must be scalars"},
      {"solve(s, grad(s)[0] - u, 0)", "no gradient"},
      {"solve(s, s^2 + 1, 1)", "finds no root"},
      {"solve(s, s, [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])", "at most 12"},
      {"solve(a, solve(b, solve(c, solve(d, solve(e, e - d, 0) - c, 0) - b, 0) - a, 0) - u, 0)", "nest more than 4"}};
  for (const auto& [text, words] : faults) CHECK(refusal_of(text).c_str() == doctest::Contains(words.c_str()));
}
