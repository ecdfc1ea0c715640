#include <thread>

#include "form/calculus.hpp"
#include "form/node.hpp"
#include "form/structure.hpp"
#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

TEST_CASE("equal expressions are one node") {
  const std::vector<std::pair<std::string, std::string>> equal{
      {"2*3 + 2^-1 + sqrt(16) - abs(-1)", "9.5"},
      {"0*u + 1*x/1 + y^0 + m^1 - 0", "x + 1 + m"},
      {"u + (x + m)", "(m + u) + x"},
      {"u*(x*m)", "(m*u)*x"},
      {"u + 2*u - x + x", "3*u"},
      {"(2*u)*(m*4)/16", "0.5*(m*u)"},
      {"u*u*u/u", "u^2"},
      {"(u + x)/(x + u)", "1"},
      {"(u + x) - (x + u)", "0"},
      {"2*(u + x) + m - (u + x)", "m + u + x"},
      {"(3*(u + x))*m", "3*(m*(u + x))"},
      {"(2*u*m)^2", "4*u^2*m^2"},
      {"1/(1/u)", "u"},
      {"--u", "u"},
      {"-0", "0"},
      {"u^0.5", "sqrt(u)"},
      {"min(u, m) + max(x, x)", "min(m, u) + x"},
      {"u > m", "m < u"},
      {"x < 1 and y < 1", "y < 1 and x < 1"},
      {"x < 1 and 1 < 2", "x < 1"},
      {"x < 1 and 2 < 1", "0"},
      {"x < 1 or 1 < 2", "1"},
      {"x < 1 or 2 < 1", "x < 1"},
      {"where(2 <= 2, u, m) + where(x < y, m, m)", "u + m"},
  };
  for (const auto& [left, right] : equal) {
    INFO(left);
    CHECK(scalar(left) == scalar(right));
  }
  CHECK(scalar("u - m") != scalar("m - u"));
  CHECK(scalar("sqrt(u^2)") != scalar("u"));
  CHECK(scalar("sqrt(u)^2") != scalar("u"));
  CHECK(scalar("u*(x + y)") != scalar("u*x + u*y"));
}

TEST_CASE("a change of origin in map coordinates keeps all its digits") {
  const Point point{{{of_axis(0), 5000000.75}, {of_axis(1), 3000000.25}, {of_field("u"), 0.1}}};
  CHECK(value(scalar("(x - 5000000.5)^2"), point) == 0.0625);
  CHECK(value(scalar("u - (x - 5000000.5)"), point) == 0.1 - 0.25);
  CHECK(value(scalar("u - (x + y - 8000000)"), point) == 0.1 - 1);
  CHECK(value(scalar("u + 0.001*(x - 5000000.5) + (3000000 - y)"), point) == near(0.1 + 0.00025 - 0.25, 1e-16));
  CHECK(linear_terms(scalar("3*u*(x + 5000000.5)")).size() == 1);
  CHECK(linear_terms(scalar("3*(x - 5000000.5)")).size() == 1);
}

TEST_CASE("simplifying brings no overflow and no negative zero") {
  const Point point{{{of_axis(0), 5e6}, {of_axis(1), 5e6}, {of_field("u"), 1}}};
  CHECK(value(scalar("(x/5e6)^60"), point) == near(1));
  CHECK(value(scalar("(x/y)^60"), point) == near(1));
  CHECK(value(scalar("exp(-1/(1 - u^2))"), point) == 0);
}

TEST_CASE("nodes are freed with their last handle") {
  const std::size_t before = live_node_count();
  {
    const Expr slope = directional_derivative(scalar("exp(m*u)*where(x < 0.3, u^3, sin(u))"), "u", "v");
    CHECK(live_node_count() > before + 10);
  }
  CHECK(live_node_count() == before);
}

TEST_CASE("threads that make and drop the same nodes agree") {
  const std::vector<Formula> formulas = random_formulas(7, 30);
  const std::size_t before = live_node_count();
  std::vector<std::vector<Expr>> results(4);
  {
    std::vector<std::jthread> threads;
    for (std::vector<Expr>& result : results) {
      threads.emplace_back([&] {
        for (int round = 0; round < 10; ++round) {
          result.clear();
          for (const Formula& formula : formulas) result.push_back(scalar(formula.text));
        }
      });
    }
  }
  for (const std::vector<Expr>& result : results) CHECK(result == results.front());
  results.clear();
  CHECK(live_node_count() == before);
}

TEST_CASE("a graph 100,000 nodes deep is walked and freed") {
  const std::size_t before = live_node_count();
  {
    Expr nested = field("u");
    for (int level = 0; level < 100'000; ++level) nested = sin(nested);
    CHECK(rename_field(nested, "m", "w") == nested);
    CHECK(directional_derivative(nested, "m", "w").is_zero());
  }
  CHECK(live_node_count() == before);
}

TEST_CASE("a sum of 100,000 distinct terms is parsed and evaluated" * doctest::skip(is_sanitized)) {
  constexpr int count = 100'000;
  std::string text = "0";
  for (int term = 1; term <= count; ++term) text += " + min(u, " + std::to_string(term) + ")";
  CHECK(value(scalar(text), {{{of_field("u"), count}}}) == count * (count + 1.0) / 2);
}
