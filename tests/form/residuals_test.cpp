// The densities of the reference problems, against the same densities written out in components.
#include <numbers>

#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

using std::numbers::pi;

/// Every quantity at one point; v and q are the test functions of u and p.
struct At {
  Point point;

  [[nodiscard]] double u(int i = 0, int along = -1) const { return point(of_field("u", i, along)); }
  [[nodiscard]] double v(int i = 0, int along = -1) const { return point(of_field(test_name("u"), i, along)); }
  [[nodiscard]] double n(int i) const { return point({Symbol::Kind::normal, "", i}); }
  [[nodiscard]] double du_dv() const { return u(0, 0) * v(0, 0) + u(0, 1) * v(0, 1); }
  [[nodiscard]] double div_u() const { return u(0, 0) + u(1, 1); }
  [[nodiscard]] double div_v() const { return v(0, 0) + v(1, 1); }
  [[nodiscard]] double n_v() const { return n(0) * v(0) + n(1) * v(1); }
  [[nodiscard]] double strains() const {
    return u(0, 0) * v(0, 0) + u(1, 1) * v(1, 1) + (u(0, 1) + u(1, 0)) * (v(0, 1) + v(1, 0)) / 2;
  }
  [[nodiscard]] double curls() const {
    double total = 0;
    for (int i = 0, j = 2; i < 3; j = i++) total += (u(i, j) - u(j, i)) * (v(i, j) - v(j, i));
    return total;
  }
  [[nodiscard]] double bump(double width, double x0, double y0) const {
    return std::exp(-width * ((x - x0) * (x - x0) + (y - y0) * (y - y0)));
  }
  [[nodiscard]] double wind_n() const { return (0.6 + 0.4 * y) * n(0) + 0.3 * std::sin(5 * x) * n(1); }

  double x = point(of_axis(0)), y = point(of_axis(1)), z = point(of_axis(2));
  double m = point(of_field("m")), k = std::exp(m), p = point(of_field("p")), q = point(of_field(test_name("p")));
};

enum class Kind : std::uint8_t { symmetric, affine, nonlinear };

struct Density {
  int dimension, components;
  Kind kind;
  std::string text;
  double (*by_hand)(const At&);
};

const std::map<std::string, Scope::Definition> definitions{
    {"source", {"1 + 8*exp(-30*((x-0.5)^2 + (y-0.5)^2))", "define"}},
    {"well", {"6*exp(-20*((x-0.9)^2 + (y-0.35)^2))", "define"}},
    {"spill", {"4*exp(-30*((x-0.8)^2 + (y-0.6)^2))", "define"}},
    {"breeze", {"[1 + 0.5*y, 0.4*sin(pi*x)]", "define"}},
    {"wind", {"[0.6 + 0.4*y, 0.3*sin(5*x)]", "define"}},
    {"g", {"sin(5*y)^2", "define"}},
    {"lame", {"1.5", "define"}},
    {"current", {"[40*(0.5 - y) + 10*z, 40*(x - 0.6), 10*sin(3*x)*cos(2*y)]", "define"}},
};

#define BY_HAND(formula) [](const At& a) { return formula; }

const std::vector<Density> densities{
    {2, 1, Kind::symmetric, "exp(m) * inner(grad(u), grad(test(u))) - source*test(u)",
     BY_HAND(a.k * a.du_dv() - (1 + 8 * a.bump(30, 0.5, 0.5)) * a.v())},
    {3, 1, Kind::symmetric, "exp(m) * inner(grad(u), grad(test(u)))",
     BY_HAND(a.k * (a.du_dv() + a.u(0, 2) * a.v(0, 2)))},
    {2, 1, Kind::symmetric, "-0.4*(1 + 0.5*sin(3*x)) * test(u)", BY_HAND((-0.4 - 0.2 * std::sin(3 * a.x)) * a.v())},
    {2, 1, Kind::affine, "0.03*inner(grad(u), grad(test(u))) + (dot(breeze, grad(u)) + 0.3*u - m) * test(u)",
     BY_HAND(0.03 * a.du_dv() +
             ((1 + a.y / 2) * a.u(0, 0) + 0.4 * std::sin(pi * a.x) * a.u(0, 1) + 0.3 * a.u() - a.m) * a.v())},
    {2, 1, Kind::nonlinear, "exp(m) * (1 + u^2) * inner(grad(u), grad(test(u))) - 2*test(u)",
     BY_HAND(a.k * (1 + a.u() * a.u()) * a.du_dv() - 2 * a.v())},
    {2, 1, Kind::symmetric, "3*exp(m) * (u - 0.1) * test(u)", BY_HAND(3 * a.k * (a.u() - 0.1) * a.v())},
    {2, 1, Kind::affine, "exp(m) * inner(grad(u), grad(test(u))) - u*dot(wind, grad(test(u))) - spill*test(u)",
     BY_HAND(a.k * a.du_dv() - a.u() * ((0.6 + 0.4 * a.y) * a.v(0, 0) + 0.3 * std::sin(5 * a.x) * a.v(0, 1)) -
             4 * a.bump(30, 0.8, 0.6) * a.v())},
    {2, 1, Kind::symmetric,
     "exp(m) * (200*(u - g)*test(u) - dot(grad(u), n)*test(u) - dot(grad(test(u)), n)*(u - g)) + "
     "0.5*(dot(wind, n)*(u + g) + abs(dot(wind, n))*(u - g)) * test(u)",
     [](const At& a) {
       const double g = std::pow(std::sin(5 * a.y), 2);
       const double du_dn = a.u(0, 0) * a.n(0) + a.u(0, 1) * a.n(1);
       const double dv_dn = a.v(0, 0) * a.n(0) + a.v(0, 1) * a.n(1);
       const double upwind = a.wind_n() > 0 ? a.u() : g;
       return a.k * ((200 * a.v() - dv_dn) * (a.u() - g) - du_dn * a.v()) + a.wind_n() * upwind * a.v();
     }},
    {2, 1, Kind::symmetric, "0.5*(dot(wind, n) + abs(dot(wind, n))) * u * test(u)",
     BY_HAND(std::fmax(a.wind_n(), 0) * a.u() * a.v())},
    {2, 2, Kind::symmetric, "2*exp(m) * inner(sym(grad(u)), sym(grad(test(u)))) + lame*div(u)*div(test(u))",
     BY_HAND(2 * a.k * a.strains() + 1.5 * a.div_u() * a.div_v())},
    {2, 2, Kind::symmetric, "-dot([0.1, 0.02*y], test(u))", BY_HAND(-0.1 * a.v(0) - 0.02 * a.y * a.v(1))},
    {2, 2, Kind::symmetric, "0.01*dot(n, test(u))", BY_HAND(0.01 * a.n_v())},
    {2, 2, Kind::symmetric, "(1 + 0.3*y) * dot(n, test(u))", BY_HAND((1 + 0.3 * a.y) * a.n_v())},
    {2, 2, Kind::symmetric, "0.2*y^2 * dot(n, test(u))", BY_HAND(0.2 * a.y * a.y * a.n_v())},
    {2, 2, Kind::symmetric, "exp(-m)*dot(u, test(u)) - p*div(test(u)) - (div(u) - well)*test(p)",
     BY_HAND((a.u(0) * a.v(0) + a.u(1) * a.v(1)) / a.k - a.p * a.div_v() -
             (a.div_u() - 6 * a.bump(20, 0.9, 0.35)) * a.q)},
    {2, 2, Kind::symmetric,
     "2*exp(m) * inner(sym(grad(u)), sym(grad(test(u)))) - p*div(test(u)) - div(u)*test(p) - "
     "dot([0, -10*sin(pi*x)], test(u))",
     BY_HAND(2 * a.k * a.strains() - a.p * a.div_v() - a.div_u() * a.q + 10 * std::sin(pi * a.x) * a.v(1))},
    {3, 3, Kind::symmetric, "inner(curl(u), curl(test(u))) + dot(exp(m)*u - current, test(u))",
     BY_HAND(a.curls() + (a.k * a.u(0) - 40 * (0.5 - a.y) - 10 * a.z) * a.v(0) +
             (a.k * a.u(1) - 40 * (a.x - 0.6)) * a.v(1) +
             (a.k * a.u(2) - 10 * std::sin(3 * a.x) * std::cos(2 * a.y)) * a.v(2))},
};

}  // namespace

TEST_CASE("the reference densities have the right values and structure") {
  for (const Density& density : densities) {
    INFO(density.text);
    Scope names = scope(density.dimension, density.components);
    names.fields.emplace("p", 1);
    names.definitions = definitions;
    const Expr residual = scalar(density.text, names);
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      const At at{{.seed = seed}};
      CHECK(value(residual, at.point) == near(density.by_hand(at), 1e-12));
    }
    CHECK(is_affine_in(residual, test_name("u")));
    CHECK(is_affine_in(residual, "u") == (density.kind != Kind::nonlinear));
    const Expr block = directional_derivative(directional_derivative(residual, test_name("u"), "v"), "u", "trial");
    CHECK(is_symmetric(block, "trial", "v") == (density.kind == Kind::symmetric));
  }
}
