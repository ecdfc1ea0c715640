#include <algorithm>
#include <sstream>

#include "form/calculus.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

Tape tape_of(const std::string& text) { return compile(parse(text, scope(3), "here").entries()); }

std::ptrdiff_t count(const Tape& tape, Opcode opcode) {
  return std::ranges::count(tape.code, opcode, &Instruction::opcode);
}

std::string listing(const Tape& tape) {
  std::ostringstream text;
  for (const double number : tape.numbers) text << std::hexfloat << number << '\n';
  for (const auto& [opcode, result, a, b, c, detail] : tape.code) {
    text << static_cast<int>(opcode) << ' ' << result << ' ' << a << ' ' << b << ' ' << c << '\n';
  }
  return text.str();
}

std::vector<Expr> outputs_with_slopes(const std::vector<Formula>& formulas) {
  std::vector<Expr> outputs;
  for (const Formula& formula : formulas) {
    outputs.push_back(scalar(formula.text));
    std::ranges::copy(partial_derivatives(outputs.back(), std::vector{of_field("u"), of_field("m")}),
                      std::back_inserter(outputs));
  }
  return outputs;
}

}  // namespace

TEST_CASE("tapes are as short as those written by hand") {
  const std::vector<std::pair<std::string, std::size_t>> lengths{
      {"x*exp(m)*grad(u)", 5},
      {"0.3*x*exp(m)*grad(u)", 6},
      {"-x*exp(m)*grad(u)", 6},
      {"inner(grad(u), grad(m))", 3},
      {"x + 2*u*m", 2},
      {"x - y - u", 2},
      {"x - y*z - u*m", 3},
      {"1 - u", 1},
      {"u^8", 3},
      {"m*x*y + m*u*z - m*sin(x)", 5},
      {"[m*u/x, m*y/x]", 3},
      {"u^1.5", 2},
      {"u^-0.5", 2},
      {"u/(x*y)", 2},
      {"[x + y + z + u, x + y + z + m]", 4},
      {"[sin(x*y) + u, sin(y*x)*m]", 4},
      {"(1 + u^2)*exp(m)*x*grad(u)", 7},
  };
  for (const auto& [text, length] : lengths) {
    INFO(text);
    CHECK(tape_of(text).code.size() == length);
  }
}

TEST_CASE("costly instructions are avoided or shared") {
  CHECK(count(tape_of("[u^-3, u^2.5, m^-1.5, u^17]"), Opcode::power) == 0);
  CHECK(count(tape_of("[u^2.5, sqrt(u), u^-0.5]"), Opcode::sqrt) == 1);
  CHECK(count(tape_of("[u/(x + y), m/(x + y), z/(x + y)^2]"), Opcode::divide) == 1);
  CHECK(count(tape_of("u/3"), Opcode::divide) == 0);
}

TEST_CASE("the diffusion coefficients of a curved cell take one division") {
  const auto jacobian = [](int row, int column) { return field("X", row % 3, column % 3); };
  const auto cofactor = [&](int i, int j) {
    return jacobian(i + 1, j + 1) * jacobian(i + 2, j + 2) - jacobian(i + 1, j + 2) * jacobian(i + 2, j + 1);
  };
  Expr determinant = 0;
  for (int column = 0; column < 3; ++column) determinant = determinant + jacobian(0, column) * cofactor(0, column);
  const auto to_reference = [&](const Symbol& symbol) -> std::optional<Expr> {
    if (symbol.derivative == Symbol::value) return std::nullopt;
    Expr sum = 0;
    for (int axis = 0; axis < 3; ++axis) sum = sum + cofactor(symbol.derivative, axis) * field(symbol.name, 0, axis);
    return sum / determinant;
  };
  const Expr density = Expr(Symbol{Symbol::Kind::weight, ""}) * determinant *
                       substitute(scalar("exp(m)*inner(grad(u), grad(test(u)))", scope(3)), to_reference);
  std::vector<Expr> entries;
  for (int row = 0; row < 3; ++row) {
    const Expr flux = partial_derivatives(density, std::vector{of_field(test_name("u"), 0, row)})[0];
    for (int column = row; column < 3; ++column) {
      entries.push_back(partial_derivatives(flux, std::vector{of_field("u", 0, column)})[0]);
    }
  }
  const Tape tape = compile(entries);
  CHECK(count(tape, Opcode::divide) == 1);
  // By hand: 27 for the cofactors, 3 for the determinant, 3 for the scale and 4 for each entry.
  CHECK(tape.code.size() <= 57);
}

TEST_CASE("a long sum needs few temporaries") {
  Expr sum = 0;
  for (int term = 1; term <= 500; ++term) sum = sum + sin(term * coordinate(0)) * cos(term * coordinate(1)) / term;
  CHECK(compile({&sum, 1}).temporary_count <= 5);
}

TEST_CASE("outputs may be numbers, inputs, repeats and parts of each other") {
  const Expr u = field("u");
  CHECK(values({0, u, u * u, 2.5, u * u, u * u + 1, u}, {{{of_field("u"), 3}}}) ==
        std::vector<double>{0, 3, 9, 2.5, 9, 10, 3});
  CHECK(compile({}).slot_count() == 0);
}

TEST_CASE("a tape writes each output once, and no input or number") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Tape tape = compile(outputs_with_slopes(random_formulas(seed, 15)));
    std::vector<int> writes(tape.slot_count());
    for (const Instruction& step : tape.code) ++writes.at(step.result);
    std::vector<int> expected(tape.first_output(), 0);
    expected.resize(tape.first_temporary(), 1);
    writes.resize(expected.size());
    CHECK(writes == expected);
    CHECK(std::ranges::is_sorted(tape.inputs));
  }
}

TEST_CASE("a tape does not depend on what was built before") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<Formula> formulas = random_formulas(seed, 15);
    const std::string fresh = listing(compile(outputs_with_slopes(formulas)));
    const std::vector<Expr> unrelated = outputs_with_slopes(random_formulas(seed + 100, 15));
    const std::vector<Expr> backwards = outputs_with_slopes({formulas.rbegin(), formulas.rend()});
    CHECK(listing(compile(outputs_with_slopes(formulas))) == fresh);
  }
}
