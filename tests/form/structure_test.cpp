#include "form/structure.hpp"

#include <algorithm>

#include "form/calculus.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

const std::string diffusion = "inner(grad(u), grad(test(u)))";
const std::string elasticity = "2*exp(m)*inner(sym(grad(u)), sym(grad(test(u)))) + 1.5*div(u)*div(test(u))";
const Expr weight(Symbol{Symbol::Kind::weight, ""});

std::string with_matrix(const std::string& matrix) { return "inner(" + matrix + "*grad(u), grad(test(u)))"; }

Expr jacobian(const std::string& residual, int components) {
  return directional_derivative(scalar(residual, scope(3, components)), "u", "trial");
}

bool has_symmetric_jacobian(const std::string& residual, int components = 1) {
  return is_symmetric(jacobian(residual, components), "trial", test_name("u"));
}

std::vector<Symbol> symbols_of(const std::string& name, const Expr& expression) {
  std::vector<Symbol> found = symbols({&expression, 1});
  std::erase_if(found, [&name](const Symbol& symbol) { return !symbol.is_of_field(name); });
  return found;
}

/// The coefficients that an operator stores for the Jacobian, on a mesh of equal, sheared cells.
std::vector<Expr> stored_entries(const std::string& residual, int components = 1) {
  const auto to_reference = [](const Symbol& symbol) -> std::optional<Expr> {
    if (symbol.derivative == Symbol::value) return std::nullopt;
    const auto along = [&](int axis) { return field(symbol.name, symbol.component, axis % 3); };
    return (7.1 + symbol.derivative) * along(symbol.derivative) - 1.3 * along(symbol.derivative + 1);
  };
  const Expr density = 0.0017 * weight * substitute(jacobian(residual, components), to_reference);
  std::vector<Expr> entries;
  for (const Expr& row : partial_derivatives(density, symbols_of(test_name("u"), density))) {
    CHECK_FALSE(depends_on_field(row, test_name("u")));
    for (const Expr& entry : partial_derivatives(row, symbols_of("trial", density))) {
      CHECK_FALSE(depends_on_field(entry, "trial"));
      entries.push_back(entry);
    }
  }
  return entries;
}

std::vector<Expr> distinct_atoms(const std::vector<Expr>& entries) {
  std::vector<Expr> atoms;
  for (const Expr& entry : entries) {
    for (const Term& term : linear_terms(entry)) {
      if (std::ranges::count(atoms, term.atom) == 0) atoms.push_back(term.atom);
    }
  }
  return atoms;
}

/// The number of atoms, once they are seen to give back every entry.
std::size_t combined_atoms(const std::vector<Expr>& entries) {
  const Combinations combinations = linear_combinations(entries);
  const std::vector<double> atoms = values(combinations.atoms);
  const std::vector<double> expected = values(entries);
  for (std::size_t row = 0; row < entries.size(); ++row) {
    double total = 0;
    for (std::size_t atom = 0; atom < atoms.size(); ++atom) total += combinations.factors[row].at(atom) * atoms[atom];
    CHECK(total == near(expected[row]));
  }
  return atoms.size();
}

}  // namespace

TEST_CASE("linear, affine and nonlinear expressions are told apart") {
  for (const std::string text : {"0", "exp(m)*u/x", "x*(u + grad(u)[0])", "where(m < x, u, 2*grad(u)[1])",
                                 "where(x < 1, u, 0)", "m*(u + 1) - m", "u^2/u", "max(m, x)*u"}) {
    INFO(text);
    CHECK(is_linear_in(scalar(text), "u"));
  }
  for (const std::string text : {"m", "exp(m)*(u - 0.1)", "where(x < 1, u, 1)", "u + 5000000"}) {
    INFO(text);
    CHECK(is_affine_in(scalar(text), "u"));
    CHECK_FALSE(is_linear_in(scalar(text), "u"));
  }
  for (const std::string text :
       {"u^2", "1/u", "m/(1 + u)", "u*grad(u)[0]", "(u + 1)*(u + x)", "abs(u)", "max(u, 0)", "where(u < 0, 1, 2)",
        "where(u, x, y)", "where(x < 1, u, u^2)", "2^u", "u^m", "u < 1"}) {
    INFO(text);
    CHECK_FALSE(is_affine_in(scalar(text), "u"));
    CHECK_FALSE(is_linear_in(scalar(text), "u"));
  }
}

TEST_CASE("symmetric Jacobians are recognised") {
  for (const std::string& residual : {
           "exp(m)*" + diffusion + " + (u^3 - x)*test(u)",
           "(1 + x + y + z + m)^12*" + diffusion,
           "where(x < 0.5, " + diffusion + ", m*u*test(u))",
           "(1 + inner(grad(u), grad(u)))^0.7*" + diffusion,
           diffusion + "/sqrt(1 + inner(grad(u), grad(u)))",
           with_matrix("exp(m)*[[2, 0.3, x], [0.1*3, 1, y*m], [x, m*y, 3]]"),
           with_matrix("[[2, x*(1 + m), 0], [x + m*x, 1, 0], [0, 0, 1]]"),
           with_matrix("[[2, where(x < 1, 2*m, 2), 0], [2*where(x < 1, m, 1), 1, 0], [0, 0, 1]]"),
           with_matrix("[[cos(m), -sin(m), 0], [sin(m), cos(m), 0], [0, 0, 1]]*[[2.1, 0, 0], [0, 0.7, 0], [0, 0, 1]]*"
                       "[[cos(m), sin(m), 0], [-sin(m), cos(m), 0], [0, 0, 1]]"),
           std::string("dot(grad(u), n)*test(u) + dot(grad(test(u)), n)*u"),
           std::string("m*test(u)"),
       }) {
    INFO(residual);
    CHECK(has_symmetric_jacobian(residual));
  }
  for (const std::string& residual : {
           elasticity,
           std::string("inner(2*exp(m)*sym(grad(u)) + x/3*tr(sym(grad(u)))*identity(), grad(test(u)))"),
           std::string("div(u)*div(test(u)) + exp(m)*dot(u, test(u))"),
           std::string("inner(curl(u), curl(test(u)))/m"),
           std::string("inner(grad(m*u), grad(m*test(u)))"),
       }) {
    INFO(residual);
    CHECK(has_symmetric_jacobian(residual, 3));
  }
}

TEST_CASE("Jacobians that are not symmetric never pass") {
  for (const std::string& residual : {
           diffusion + " + dot([1, x, 0], grad(u))*test(u)",
           diffusion + " + 1e-30*grad(u)[0]*test(u)",
           diffusion + " + where(x < 0.5, 0, grad(u)[0]*test(u))",
           "(1 + u^2)*" + diffusion,
           with_matrix("[[1, 0.3, 0], [0.30000000001, 1, 0], [0, 0, 1]]"),
           with_matrix("[[1, x, 0], [-x, 1, 0], [0, 0, 1]]"),
           with_matrix("[[1, (x - 5e6)^2, 0], [(x - 5e6)^2 + 0.01, 1, 0], [0, 0, 1]]"),
           with_matrix("[[1, where(x < 1, 1, 2), 0], [where(x < 1, 2, 1), 1, 0], [0, 0, 1]]"),
       }) {
    INFO(residual);
    CHECK_FALSE(has_symmetric_jacobian(residual));
  }
  CHECK_FALSE(has_symmetric_jacobian("u[0]*test(u)[1]", 3));
  CHECK_FALSE(has_symmetric_jacobian("dot(curl(u), test(u))", 3));
  CHECK_FALSE(is_symmetric(scalar("u*test(u) + u"), "u", test_name("u")));
}

TEST_CASE("linear terms pull out numbers") {
  CHECK(linear_terms(0).empty());
  const std::vector<Term> terms = linear_terms(scalar("2*(3*x*exp(m) + 4) + exp(m)*(x*5)"));
  REQUIRE(terms.size() == 2);
  CHECK((terms[0].factor == 8 && terms[0].atom == Expr(1)));
  CHECK((terms[1].factor == 11 && terms[1].atom == scalar("x*exp(m)")));
  CHECK(linear_terms(scalar("x*(2*exp(m) + 1.5)")).size() == 2);
  CHECK(linear_terms(scalar("x*(1 - m)")).size() == 1);
  CHECK(linear_terms(scalar("(1 + x)*(1 + y)*(1 + u)*(1 + m)*(2 + sin(x))*(2 + sin(y))")).size() <= 16);
}

TEST_CASE("stored coefficients on a uniform mesh need few atoms") {
  const std::vector only_atom{weight * exp(field("m"))};
  CHECK(distinct_atoms(stored_entries("exp(m)*" + diffusion)) == only_atom);
  CHECK(distinct_atoms(stored_entries(with_matrix("exp(m)*[[2, 0.3, 0], [0.3, 1, -0.1], [0, -0.1, 5]]"))) == only_atom);
  CHECK(distinct_atoms(stored_entries("where(x < 1, exp(m), 3)*" + diffusion)).size() == 1);
  CHECK(distinct_atoms(stored_entries("where(x < 1, exp(m)*" + diffusion + ", 0)")).size() == 1);
  CHECK(distinct_atoms(stored_entries(elasticity, 3)).size() == 2);
  CHECK(distinct_atoms(stored_entries("exp(m)*(1 + u^2)*" + diffusion)).size() == 5);
}

TEST_CASE("terms that always appear together are stored as one") {
  CHECK(combined_atoms(stored_entries("(1 + 0.3*x + y)*exp(m)*" + diffusion)) == 1);
  CHECK(combined_atoms(stored_entries("(1 + 0.3*x + y)*(" + elasticity + ")", 3)) == 2);
  CHECK(combined_atoms(stored_entries("exp(m)*(1 + u^2)*" + diffusion)) == 4);
  CHECK(combined_atoms({scalar("x + y + u"), 0, scalar("x + 2*y + m")}) == 2);
  CHECK(combined_atoms({0, 0}) == 0);
}
