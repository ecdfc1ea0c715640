#include "support.hpp"

using namespace infem::form;
using namespace infem::form::testing;

namespace {

void check_same(const std::string& text, const std::string& expected, const Scope& names = scope()) {
  INFO(text);
  const Tensor left = parse(text, names, "here");
  const Tensor right = parse(expected, names, "here");
  REQUIRE(left.shape() == right.shape());
  const std::vector<double> found = values(left.entries());
  const std::vector<double> wanted = values(right.entries());
  for (std::size_t index = 0; index < found.size(); ++index) CHECK(found[index] == near(wanted[index]));
}

}  // namespace

TEST_CASE("tensor algebra matches sums done by hand") {
  Scope names = scope();
  names.definitions = {{"A", {"[[1, 2, 3], [4, 5, 6]]", "A"}}, {"B", {"[[1, 2], [3, 5]]", "B"}}};
  check_same("A[1]", "[4, 5, 6]", names);
  check_same("A[0][3 - 1]", "3", names);
  check_same("transpose(A)", "[[1, 4], [2, 5], [3, 6]]", names);
  check_same("A*[1, 10, 100]", "[321, 654]", names);
  check_same("dot([1, 10], A)", "[41, 52, 63]", names);
  check_same("B*A", "[[9, 12, 15], [23, 31, 39]]", names);
  check_same("dot(B, B)", "[[7, 12], [18, 31]]", names);
  check_same("inner(A, A) + inner(2, 3) + dot(2, 5) + dot([1, 2], [3, 4])", "118", names);
  check_same("sym(B) - tr(B)*identity()/2", "[[-2, 2.5], [2.5, 2]]", names);
  check_same("-[1, 2]*x", "[-x, -2*x]");
  check_same("where(x < 5, [1, 2], [3, 4])", "[1, 2]");
}

TEST_CASE("grad, div and curl follow the chain rule and the index conventions") {
  check_same("grad([x*y, y^3, x])", "[[y, x], [0, 3*y^2], [1, 0]]");
  check_same("grad(x*exp(m)*u)", "exp(m)*([u, 0] + x*u*grad(m) + x*grad(u))");
  check_same("div([[x^2, x*y], [y, y^2]])", "[3*x, 2*y]");
  check_same("div(grad(x^2*y^3))", "2*y^3 + 6*x^2*y");
  check_same("curl([-y, x^2])", "2*x + 1");
  check_same("curl(x^2*y)", "[x^2, -2*x*y]");
  check_same("curl([y*z^2, x^3, x*y])", "[x, 2*y*z - y, 3*x^2 - z^2]", scope(3));
  check_same("curl(grad(sin(x*y)*z))", "[0, 0, 0]", scope(3));
  check_same("div(m*u)", "dot(grad(m), u) + m*tr(grad(u))", scope(3, 3));
  check_same("grad(where(grad(u)[0] < 5, m, 0))", "grad(m)");
  CHECK(scalar("grad(u)[0][1]", scope(2, 2)) == field("u", 0, 1));
  CHECK(scalar("grad(test(u))[1][0]", scope(2, 2)) == field(test_name("u"), 1, 0));
}

TEST_CASE("C++ traces to the same graph as text") {
  const Tensor u = field_value("u", 2);
  const Tensor v = field_value(test_name("u"), 2);
  const Tensor density = 2 * exp(field("m")) * inner(sym(grad(u, 2)), sym(grad(v, 2))) + dot(normal(2), v) / 4;
  CHECK(density.scalar() ==
        scalar("2*exp(m)*inner(sym(grad(u)), sym(grad(test(u)))) + dot(n, test(u))/4", scope(2, 2)));
}
