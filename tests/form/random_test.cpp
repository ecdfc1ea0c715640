#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

constexpr int formulas_per_seed = 20;

/// Fourth-order central differences along one symbol.
double finite_difference(const std::function<double(const Point&)>& function, const Point& point, const Symbol& by) {
  constexpr double step = 1e-5;
  const auto at = [&](double offset) {
    Point moved = point;
    moved.values[by] = point(by) + offset;
    return function(moved);
  };
  return (8 * (at(step) - at(-step)) - (at(2 * step) - at(-2 * step))) / (12 * step);
}

void for_random_formulas(int seeds, const std::function<void(const Formula&, const Expr&, const Point&)>& check) {
  for (int seed = 0; seed < seeds; ++seed) {
    for (const Formula& formula : random_formulas(seed, formulas_per_seed)) {
      INFO(formula.text);
      check(formula, scalar(formula.text), Point{.seed = static_cast<std::uint64_t>(seed)});
    }
  }
}

}  // namespace

TEST_CASE("a tape of many random outputs agrees with plain arithmetic") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::vector<Formula> formulas = random_formulas(seed, formulas_per_seed);
    std::vector<Expr> outputs;
    for (const Formula& formula : formulas) outputs.push_back(scalar(formula.text));
    const Point point{.seed = seed};
    const std::vector<double> results = values(outputs, point);
    for (std::size_t index = 0; index < formulas.size(); ++index) {
      INFO(formulas[index].text);
      CHECK(results[index] == near(formulas[index].value(point), 1e-12));
    }
  }
}

TEST_CASE("forward and reverse derivatives of random expressions agree with finite differences") {
  const std::vector<Symbol> by{of_field("u"), of_field("m"), of_axis(0), of_axis(1)};
  for_random_formulas(60, [&](const Formula& formula, const Expr& expression, const Point& point) {
    const std::vector<double> partials = values(partial_derivatives(expression, by), point);
    for (std::size_t index = 0; index < by.size(); ++index) {
      CHECK(partials[index] == near(finite_difference(formula.value, point, by[index]), 1e-8));
    }
    CHECK(value(directional_derivative(expression, "u", "v"), point) ==
          near(partials[0] * point(of_field("v")), 1e-12));
    const double along_y =
        partials[0] * point(of_field("u", 0, 1)) + partials[1] * point(of_field("m", 0, 1)) + partials[3];
    CHECK(value(grad(expression, 2)[1].scalar(), point) == near(along_y, 1e-12));
  });
}

TEST_CASE("second derivatives of random expressions agree with finite differences of the first") {
  const std::vector<Symbol> by{of_field("v"), of_field("m")};
  for_random_formulas(30, [&](const Formula&, const Expr& expression, const Point& point) {
    const Expr slope = partial_derivatives(directional_derivative(expression, "u", "v"), by)[0];
    CHECK_FALSE(depends_on_field(slope, "v"));
    const double expected = finite_difference([&](const Point& at) { return value(slope, at); }, point, by[1]);
    CHECK(value(partial_derivatives(slope, by)[1], point) == near(expected, 1e-8));
    CHECK(value(directional_derivative(slope, "m", "w"), point) == near(expected * point(of_field("w")), 1e-8));
  });
}

TEST_CASE("substitution and linear terms keep the value of random expressions") {
  for_random_formulas(40, [](const Formula& formula, const Expr& expression, const Point& point) {
    double total = 0;
    for (const Term& term : linear_terms(expression)) total += term.factor * value(term.atom, point);
    CHECK(total == near(formula.value(point), 1e-12));

    const Expr replaced = substitute(expression, [](const Symbol& symbol) -> std::optional<Expr> {
      if (symbol.is_of_field("u")) return 2 * field("m") - coordinate(0);
      return symbol.is_of_field("m") ? std::optional<Expr>(0.3) : std::nullopt;
    });
    Point moved = point;
    moved.values = {{of_field("u"), 2 * point(of_field("m")) - point(of_axis(0))}, {of_field("m"), 0.3}};
    CHECK(value(replaced, point) == near(formula.value(moved), 1e-12));
  });
}

TEST_CASE("a random expression that is called affine has no curvature") {
  int affine = 0;
  for_random_formulas(40, [&](const Formula& formula, const Expr& expression, Point point) {
    if (!is_affine_in(expression, "u")) return;
    affine += depends_on_field(expression, "u") ? 1 : 0;
    const auto at = [&](double u) {
      point.values[of_field("u")] = u;
      return formula.value(point);
    };
    CHECK(at(-1) + at(2) == near(2 * at(0.5), 1e-11));
    if (is_linear_in(expression, "u")) CHECK(at(0) == near(0));
  });
  CHECK(affine > 20);
}
