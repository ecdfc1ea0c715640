// Tables, inner solves and the rarer functions in the CPU's kernels.
#include <doctest/doctest.h>

#include "device/instruction_set.hpp"
#include "form/curve.hpp"
#include "support/forms.hpp"
#include "support/meshes.hpp"
#include "support/simplices.hpp"

namespace infem {
namespace {

/// Each beside a formula with the same value.
const std::vector<std::pair<std::string, std::string>> equal_laws{
    {"solve(s, s^2 + s - 2 - u*w, 0)", "(sqrt(9 + 4*u*w) - 1)/2"},
    {"solve(s, exp(s) - 2 - u, 0, -5, 5) * w", "log(2 + u) * w"},
    {"solve(s, exp(s) - 1 - grad(u)[0]^2, 0) * w", "log(1 + grad(u)[0]^2) * w"},
    {"where(u > 0, solve(s, s^2 - u, 1), w)", "where(u > 0, sqrt(u), w)"},
    {"solve(s, solve(r, exp(r) - s, 0) - u, 1) + w", "exp(u) + w"},
    {"dot(solve(s, [s[1]^2 - 2 - u, s[0]*s[1] - x], [1, 1]), [w, 1])", "x*w/sqrt(2 + u) + sqrt(2 + u)"},
    {"solve(s, line(s) - u, 0) + line(3*w)", "(u - 1)/2 + 1 + 6*w"},
    {"wave(u) * w", "sin(3*u) * w"},
    {"tan(atan(u)) + expm1(log1p(w)) + floor(u/2) + erf(1e-9*u)*1e9", "u + w - (u < 0) + 2*u/sqrt(pi)"}};

form::Scope scope_with_tables(int dimension) {
  form::Scope scope{dimension, {{"u", 1}, {"w", 1}}, true, false, {}};
  const auto add = [&](const char* name, int count, double (*function)(double)) {
    std::vector<double> x, y;
    for (int i = 0; i < count; ++i) {
      x.push_back(2.5 * std::pow(i / (count - 1.0), 1.1) - 1.25);
      y.push_back(function(x.back()));
    }
    scope.tables.emplace(name,
                         form::curve_leaf({x, y, form::Curve::Interpolation::spline, form::Curve::Outside::linear}));
  };
  add("line", 3, [](double x) { return 1 + 2 * x; });
  add("wave", 20001, [](double x) { return std::sin(3 * x); });
  return scope;
}

TEST_CASE("programs equal their formulas in every instruction set, alone and in blocks") {
  const InstructionSet best = instruction_set();
  const Communicator self = Communicator::self();
  const form::Scope scope = scope_with_tables(2);
  for (const auto& mesh : {make_mesh(Box{2, {7, 3, 1}}, self), make_mesh(testing::distorted_mesh(2, 3), 0, self),
                           make_mesh(Box{.dimension = 2, .cells = {5, 3, 1}, .simplices = true}, self)}) {
    testing::OneField one(mesh, 1);
    one.spaces.fields["w"] = one.space;
    const Vector u = one.interpolate([](const Point& at, int) { return 0.9 * std::sin(5 * at[0] + 3 * at[1] + 1); });
    const Vector w = one.interpolate([](const Point& at, int) { return 0.9 * std::cos(4 * at[0] * at[1]); });
    const std::vector<FieldValues> columns{{{"u", &u}, {"w", &w}}, {{"u", &u}, {"w", &u}}};
    const auto form_of = [&](const std::string& law) {
      const form::Expr density = form::parse_scalar("(" + law + ") * test(u)", scope, "law");
      return LinearForm({{density, one.spaces.geometry->cells(), 11}}, one.spaces, "test(u)");
    };
    for (const auto& [program, formula] : equal_laws) {
      const std::vector<Vector> expected = form_of(formula).evaluate_each(columns);
      const LinearForm form = form_of(program);
      for (const InstructionSet set : {InstructionSet::portable, InstructionSet::avx2, InstructionSet::avx512}) {
        if (set > best) continue;
        INFO(program, " with ", name_of(set));
        use_instruction_set(set);
        const std::vector<Vector> block = form.evaluate_each(columns);
        for (int i = 0; i < 2; ++i) {
          CHECK(testing::relative_difference(block[i], expected[i]) < 1e-14);
          CHECK(testing::relative_difference(form.evaluate(columns[i]), expected[i]) < 1e-14);
        }
      }
    }
  }
}

}  // namespace
}  // namespace infem
