#include "inference/derivative_check.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "dense_problem.hpp"
#include "infem/errors.hpp"

namespace infem::test {
namespace {

struct Setting {
  DenseProblem problem{DenseProblem::Response::exponential, 30, 10, 0.01, 1};
  VectorXd m = dense(problem.prior().sample(7)), v = dense(problem.prior().sample(8));

  [[nodiscard]] DerivativeCheck check() const {
    return check_derivatives(problem, problem.prior().spread(m), problem.prior().spread(v));
  }
};

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE_FIXTURE(Setting, "the derivatives are those of dense algebra, and the differences find them") {
    problem.faults.action_error = 1;
    const DerivativeCheck found = check();
    const auto near = [](double value) { return doctest::Approx(value).epsilon(1e-10); };
    const auto curvature = [&](HessianKind kind) {
      return v.dot((problem.misfit_hessian(m, kind) + problem.prior().precision) * v);
    };
    CHECK(found.cost == near(problem.cost(m)));
    CHECK(found.misfit == near((problem.predict(m) - problem.data).squaredNorm() / 2));
    CHECK(found.regularization == near(found.cost - found.misfit));
    CHECK(found.gradient_norm == near(problem.gradient_norm(problem.prior().spread(problem.gradient(m)))));
    CHECK(found.slope == near(problem.gradient(m).dot(v)));
    CHECK(found.curvature == near(curvature(HessianKind::full)));
    CHECK(found.gauss_newton_curvature == near(curvature(HessianKind::gauss_newton)));

    CHECK(found.passed());
    const FiniteDifference& first = found.differences.front();
    const double h = first.step;
    CHECK(first.slope == near((problem.cost(m + h * v) - problem.cost(m - h * v)) / (2 * h)));
    CHECK(first.curvature == near((problem.gradient(m + h * v) - problem.gradient(m - h * v)).dot(v) / (2 * h)));
    CHECK(problem.usage.most_alive == 2);
  }
}

TEST_CASE_FIXTURE(Setting, "right derivatives pass despite noise, whatever the scale, also where they vanish") {
  problem.faults.noise = 1e-12;
  SUBCASE("a long direction") { v *= 1e12; }
  SUBCASE("a short direction") { v *= 1e-12; }
  SUBCASE("a zero parameter") { m.setZero(); }
  SUBCASE("a zero slope") {
    const VectorXd gradient = problem.gradient(m);
    v -= gradient * gradient.dot(v) / gradient.squaredNorm();
  }
  SUBCASE("a perfect fit") { problem.data = problem.predict(m); }
  SUBCASE("a direction that the data cannot see") {
    problem.sensors.col(4).setZero();
    v = VectorXd::Unit(30, 4);
  }
  CHECK(check().passed());
}

TEST_CASE_FIXTURE(Setting, "an error in the third digit fails, even under a strong prior") {
  SUBCASE("precise data") {}
  SUBCASE("weak data") {
    problem.sensors *= 1e-3;
    problem.data *= 1e-3;
  }
  problem.faults.second_derivative_factor = 1.002;
  const DerivativeCheck wrong_hessian = check();
  CHECK(wrong_hessian.slope_error < DerivativeCheck::tolerance);
  CHECK_FALSE(wrong_hessian.passed());
  problem.faults = {};
  problem.faults.gradient_factor = 1.002;
  CHECK(check().slope_error > DerivativeCheck::tolerance);
}

TEST_CASE_FIXTURE(Setting, "steps that cannot be solved are skipped, unless all are") {
  double reach = 1e-3;
  problem.faults.forward_fails = [&](const VectorXd& at) { return (at - m).norm() > reach; };
  const DerivativeCheck found = check();
  CHECK(found.passed());
  CHECK(problem.usage.failed_solves > 0);
  CHECK(found.differences.front().step * v.norm() <= reach);

  problem.usage = {};
  problem.faults.forward_fails = [&](const VectorXd&) { return problem.usage.linearizations > 1; };
  CHECK_THROWS_AS(static_cast<void>(check()), SolveError);
}

TEST_CASE_FIXTURE(Setting, "a zero direction is refused") {
  v.setZero();
  CHECK_THROWS_AS(static_cast<void>(check()), InputError);
}

}  // namespace infem::test
