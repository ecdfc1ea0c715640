#include "api/small_problem.hpp"

namespace infem::api {
namespace {

/// The small problem with the conductivity k(u, m).
Problem with_conductivity(const std::function<Traced(const Traced&, const Traced&)>& k) {
  Definition definition = small_definition();
  definition.pde["residual"] = [&](const Names& at) {
    const Traced u = at["u"];
    return k(u, at["m"]) * inner(grad(u), grad(test(u))) - (2 + at["x"]) * test(u);
  };
  return Problem(definition);
}

TEST_CASE("a network with two hidden layers of 32 has its value and exact derivatives") {
  const Numbers first = random_numbers(64, 1, 0.7), bias = random_numbers(32, 2, 0.3);
  const Numbers second = random_numbers(1024, 3, 0.2), last = random_numbers(32, 4, 0.1);
  const auto network = [&](const Traced& u, const Traced& m) {
    return exp(dot(Traced(last), tanh(Traced(second, 32) * tanh(Traced(first, 32) * Traced{u, m} + Traced(bias)))));
  };
  double exponent = 0;
  for (std::size_t i = 0; i < 32; ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < 32; ++j)
      sum += second[32 * i + j] * std::tanh(0.3 * first[2 * j] + 0.6 * first[2 * j + 1] + bias[j]);
    exponent += last[i] * std::tanh(sum);
  }
  const Problem problem = with_conductivity(network);
  const Value at_coordinates = [&](const Names& at) { return network(at["x"], at["y"]); };
  CHECK(problem.evaluate(at_coordinates, {{1, 2}, {0.3, 0.6}}, {}).values.at(0) ==
        doctest::Approx(std::exp(exponent)).epsilon(1e-13));
  CHECK(problem.verify().passed);
}

TEST_CASE("an inner solve gives the cost, the slope and the curvature of its explicit root") {
  const DerivativeCheck expected =
      with_conductivity([](const Traced& u, const Traced& m) { return asinh(exp(m) + u * u); }).verify();
  const DerivativeCheck found = with_conductivity([](const Traced& u, const Traced& m) {
                                  return solve([&](const Traced& s) { return sinh(s) - u * u - exp(m); }, 1);
                                }).verify();
  CHECK(found.passed);
  CHECK(found.cost == doctest::Approx(expected.cost).epsilon(1e-10));
  CHECK(found.slope == doctest::Approx(expected.slope).epsilon(1e-10));
  CHECK(found.curvature == doctest::Approx(expected.curvature).epsilon(1e-10));
}

TEST_CASE("a table serves a program, a text and plain numbers") {
  const Table table(Numbers{2, 0, 1}, Numbers{1, 1, 2});
  CHECK(table(0.5).number() == 1.6875);  // 1 + 1.5 x - 0.5 x^3
  CHECK(table({-1, 2})[0].number() == -0.5);
  Definition text = small_definition();
  text.table = Named{{"k", table}};
  text.pde["residual"] = "k(u)*exp(m)*inner(grad(u), grad(test(u))) - (2 + x)*test(u)";
  const Numbers m = random_numbers(30, 1, 0.3);
  const Problem program = with_conductivity([&](const Traced& u, const Traced& m) { return table(u) * exp(m); });
  CHECK(program.cost(m) == Problem(text).cost(m));
  CHECK_REFUSED(Table(Numbers{0, 1}, Numbers{0, 1}, "cubic"), "\"spline\" or \"monotone\"");
}

TEST_CASE("solves of numbers are numbers, and an unknown cannot leave its equation") {
  CHECK(solve([](const Traced& s) { return s * s - 9; }, 0, -5, 1).number() == -3.0);
  CHECK(solve([](const Traced& s) { return Traced{s[0] + s[1] - 3, s[0] - s[1] - 1}; }, {0, 0})[0].number() == 2.0);
  CHECK_REFUSED(with_conductivity([](const Traced&, const Traced& m) {
                  Traced kept;
                  return solve([&](const Traced& s) { return (kept = s) - m; }, 0), kept;
                }),
                "outside its equation");
}

TEST_CASE("a misfit may hold a table and a solve") {
  const Table line(Numbers{0, 1}, Numbers{0, 2});
  Definition definition = small_definition();
  definition.misfit = [&](const Names& at) {
    Traced total = 0;
    for (int i = 0; i < 7; ++i) {
      const Traced error = (at["predicted"][i] - at["observed"][i]) / at["noise_std"][i];
      total += 2 * pow(solve([&](const Traced& s) { return line(s) - error; }, 0), 2);
    }
    return total;
  };
  const DerivativeCheck found = Problem(definition).verify(), expected = Problem(small_definition()).verify();
  CHECK(found.misfit == doctest::Approx(expected.misfit).epsilon(1e-11));
  CHECK(found.curvature == doctest::Approx(expected.curvature).epsilon(1e-11));
}

}  // namespace
}  // namespace infem::api
