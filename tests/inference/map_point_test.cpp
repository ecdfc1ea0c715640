#include "inference/map_point.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <utility>

#include "dense_problem.hpp"
#include "infem/errors.hpp"
#include "inference/newton_system.hpp"

namespace infem::test {
namespace {

using Stop = MapResult::Stop;
constexpr auto linear = DenseProblem::Response::linear, exponential = DenseProblem::Response::exponential;

struct Run : MapResult {
  std::vector<NewtonStep> rows;
  VectorXd parameter;
};

Run minimize(const DenseProblem& problem, MapOptions options = {}) {
  std::vector<NewtonStep> rows;
  options.on_step = [&](const NewtonStep& row) { rows.push_back(row); };
  const MapResult result = find_map_point(problem, options);
  return {result, rows, dense(result.point->parameter())};
}

/// By dense algebra, free of the faults: the gradient has fallen as asked, and the Hessian is positive.
void check_minimum(const DenseProblem& problem, const Run& run, double rel_tolerance = 1e-9) {
  REQUIRE_MESSAGE(run.converged(), run.failure);
  const auto norm_at = [&](const VectorXd& m) {
    return problem.gradient_norm(problem.prior().spread(problem.gradient(m)));
  };
  CHECK(norm_at(run.parameter) <= 1.1 * rel_tolerance * norm_at(dense(problem.prior().mean())));
  CHECK(run.cost == doctest::Approx(problem.cost(run.parameter)).epsilon(1e-8));
  CHECK(problem.prior().eigenpairs(problem.misfit_hessian(run.parameter, HessianKind::full)).first.minCoeff() > -1);
  CHECK(problem.usage.most_alive <= 2);
}

/// The data are `factor` times what the prior mean predicts, so the first step moves the logarithm by about that much.
DenseProblem far_from_the_prior(double factor) {
  DenseProblem problem(exponential, 40, 12, 2e-4 * factor, 3);
  problem.data = factor * problem.predict(dense(problem.prior().mean()));
  return problem;
}

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("a linear problem ends at the solution of the normal equations in few actions") {
    const DenseProblem problem(linear, 60, 15, 0.005, 1);
    const Run run = minimize(problem);
    const VectorXd mean = dense(problem.prior().mean());
    const MatrixXd hessian = problem.misfit_hessian(mean, HessianKind::full) + problem.prior().precision;
    CHECK((run.parameter - mean + inverse(hessian) * problem.gradient(mean)).norm() < 1e-6 * run.parameter.norm());
    CHECK(run.newton_iterations <= 3);
    CHECK(run.cg_iterations <= 3 * 15);  // in exact arithmetic a solve takes no more actions than there are readings
    CHECK(problem.prior().precision_products == problem.usage.linearizations);
  }

  TEST_CASE("the table has a row for the start and for each step, and adds up to the result") {
    const DenseProblem problem(exponential, 50, 20, 0.01, 2);
    MapOptions options;
    options.gauss_newton_iterations = 3;
    options.plain = true;  // so that every action is one of the model's
    const Run run = minimize(problem, options);
    check_minimum(problem, run);
    REQUIRE(std::ssize(run.rows) == run.newton_iterations + 1);
    int actions = 0;
    for (int i = 1; i <= run.newton_iterations; ++i) {
      const NewtonStep& row = run.rows[i];
      CHECK(row.iteration == i);
      CHECK(row.cost == row.misfit + row.regularization);
      CHECK(row.cost <= run.rows[i - 1].cost * (1 + 1e-12));
      if (i <= 3) CHECK(row.hessian == HessianKind::gauss_newton);
      actions += row.cg_iterations;
    }
    CHECK(run.rows.back().hessian == HessianKind::full);
    CHECK(run.rows.front().gradient_norm == run.reference_gradient_norm);
    CHECK(actions == run.cg_iterations);
    CHECK(actions == problem.usage.actions);
  }

  TEST_CASE("counts depend neither on the ranks nor on noise in the solves") {
    for (std::uint64_t key = 1; key <= 4; ++key) {
      CAPTURE(key);
      const DenseProblem alone(exponential, 50, 25, 0.01, key, Communicator::self());
      DenseProblem noisy(exponential, 50, 25, 0.01, key);
      noisy.faults.noise = 1e-12;
      noisy.faults.action_error = 1e-6;
      const Run expected = minimize(alone), found = minimize(noisy);
      check_minimum(noisy, found);
      CHECK(found.newton_iterations == expected.newton_iterations);
      CHECK(found.cg_iterations == expected.cg_iterations);
    }
  }

  TEST_CASE("a trial that overflows or cannot be solved shortens the step") {
    DenseProblem problem = far_from_the_prior(2000);
    const auto too_large = [](const VectorXd& m) { return m.maxCoeff() > 9; };
    SUBCASE("the cost is infinite") {}
    SUBCASE("the forward solve fails") { problem.faults.forward_fails = too_large; }
    const Run run = minimize(problem);
    check_minimum(problem, run);
    CHECK(run.rows[1].step_length < 0.02);
  }
}

TEST_CASE("random problems converge with noisy costs and actions only as accurate as asked") {
  for (std::uint64_t key = 1; key <= 24; ++key) {
    CAPTURE(key);
    DenseProblem problem(exponential, 40, 5 + static_cast<int>(key), key % 2 == 0 ? 0.003 : 0.05, key);
    problem.faults.noise = 1e-12;
    problem.faults.action_error = problem.prior().solve_error = 1;
    MapOptions options;
    options.rel_tolerance = 1e-10;
    options.gauss_newton_iterations = static_cast<int>(key % 6);
    check_minimum(problem, minimize(problem, options), 1e-10);
  }
}

TEST_CASE("recycled directions lead to plain Newton-CG's minimum in far fewer actions") {
  MapOptions plain;
  plain.plain = true;
  int recycling_actions = 0, plain_actions = 0;
  for (std::uint64_t key = 1; key <= 8; ++key) {
    CAPTURE(key);
    DenseProblem problem(exponential, 60, 50, 0.03, key);
    problem.faults.action_error = 1;
    const VectorXd found = minimize(problem).parameter;
    recycling_actions += std::exchange(problem.usage, {}).actions;
    const Run wanted = minimize(problem, plain);
    plain_actions += problem.usage.actions;
    CHECK((found - wanted.parameter).norm() < 1e-5 * found.norm());
  }
  CHECK(3 * recycling_actions < 2 * plain_actions);
}

TEST_CASE("Gauss-Newton steps for few precise readings take their sensitivities, which saves solves") {
  MapOptions plain;
  plain.plain = true;
  const DenseProblem problem(exponential, 40, 8, 5e-5, 2), twin(exponential, 40, 8, 5e-5, 2);
  check_minimum(problem, minimize(problem));
  check_minimum(twin, minimize(twin, plain));
  CHECK(problem.usage.sensitivities > 0);
  CHECK(twin.usage.sensitivities == 0);
  CHECK(problem.usage.sensitivities + 2 * problem.usage.actions < 2 * twin.usage.actions);
}

TEST_CASE("very precise data, whose valley is thin and curved, take few steps that all lower the cost") {
  for (std::uint64_t key = 1; key <= 8; ++key) {
    CAPTURE(key);
    const DenseProblem problem(exponential, 40, 10, 5e-5, key);
    const Run run = minimize(problem);
    check_minimum(problem, run);
    CHECK(run.newton_iterations <= 20);
    for (int i = 1; i <= run.newton_iterations; ++i) CHECK(run.rows[i].cost <= run.rows[i - 1].cost * (1 + 1e-9));
  }
}

TEST_CASE("an indefinite Hessian gives Gauss-Newton steps, and is not tried at every one") {
  DenseProblem problem(exponential, 40, 20, 0.01, 5);
  MapOptions options;
  options.gauss_newton_iterations = 0;
  SUBCASE("at the start only") {
    problem.data *= 4;
    const VectorXd mean = dense(problem.prior().mean());
    REQUIRE(problem.prior().eigenpairs(problem.misfit_hessian(mean, HessianKind::full)).first.minCoeff() < -1);
    const Run run = minimize(problem, options);
    check_minimum(problem, run);
    CHECK(run.rows[1].hessian == HessianKind::gauss_newton);
    CHECK(run.rows.back().hessian == HessianKind::full);
  }
  SUBCASE("everywhere") {
    problem.faults.second_derivative_factor = 1e6;
    const Run run = minimize(problem, options);
    CHECK(run.converged());
    CHECK(problem.usage.full_actions > 0);
    CHECK(problem.usage.full_actions < problem.usage.actions / 5);
  }
}

TEST_CASE("negative curvature gives a descent direction, also in the first iteration of CG") {
  for (const auto& spectrum : {std::vector<double>(30, -3.0), std::vector<double>{100, 10, -2}}) {
    const DenseProblem problem(30, spectrum);
    const DensePrior& prior = problem.prior();
    const Vector gradient = prior.apply_precision(prior.sample(4));
    NewtonSystem system(problem);
    const NewtonDirection direction =
        system.solve(*problem.linearize(prior.mean(), {}), HessianKind::full, gradient, {.reduction = 1e-6});
    CHECK(direction.indefinite);
    CHECK((system.hessian_actions() == 1) == (spectrum.front() < 0));
    CHECK(dot(direction.step, gradient) < 0);
  }
}

TEST_CASE("CG stays bounded on a Hessian that is singular to within the error of its actions") {
  for (std::uint64_t key = 1; key <= 12; ++key) {
    CAPTURE(key);
    std::vector<double> spectrum;
    for (int i = 0; i < 30; ++i) spectrum.insert(spectrum.end(), {100 * std::pow(0.8, i), std::pow(0.7, i) - 1});
    DenseProblem problem(90, spectrum, key);
    problem.faults.action_error = 30;
    const DensePrior& prior = problem.prior();
    const Vector gradient = prior.apply_precision(prior.sample(key));
    NewtonSystem system(problem);
    const NewtonDirection direction =
        system.solve(*problem.linearize(prior.mean(), {}), HessianKind::full, gradient, {.reduction = 0.1});
    CHECK(dot(direction.step, gradient) < 0);
    CHECK(direction.prior_length < 1e6);
    CHECK(system.hessian_actions() <= 90);
  }
}

TEST_CASE("CG takes no more actions than there are distinct eigenvalues, however far they spread") {
  std::vector<double> spectrum(25);
  for (int i = 0; i < 25; ++i) spectrum[i] = 1e7 * std::pow(0.5, i);
  const DenseProblem problem(80, spectrum);
  const DensePrior& prior = problem.prior();
  const VectorXd gradient = problem.extra_hessian * dense(prior.sample(2));
  NewtonSystem system(problem);
  const NewtonDirection direction = system.solve(*problem.linearize(prior.mean(), {}), HessianKind::full,
                                                 prior.spread(gradient), {.reduction = 1e-9});
  const VectorXd residual = gradient + (problem.extra_hessian + prior.precision) * dense(direction.step);
  CHECK(residual.dot(prior.covariance * residual) < 1e-18 * gradient.dot(prior.covariance * gradient));
  CHECK(system.hessian_actions() <= 26);
}

TEST_CASE("a trial whose adjoint solve fails is not accepted") {
  DenseProblem problem(exponential, 40, 12, 0.01, 3);
  problem.faults.adjoint_fails = [&](const VectorXd&) { return problem.usage.linearizations == 3; };
  const Run run = minimize(problem);
  check_minimum(problem, run);
  CHECK(problem.usage.failed_solves == 1);
  CHECK(run.rows[2].step_length < 1);
}

TEST_CASE("a gradient that is zero or noise at the prior mean converges at once") {
  DenseProblem problem(exponential, 30, 10, 0.001, 1);
  problem.data = problem.predict(dense(problem.prior().mean()));
  SUBCASE("exact data") {}
  SUBCASE("exact data and noisy solves") { problem.faults.noise = 1e-12; }
  SUBCASE("two readings at one place that pull equally") {
    problem.sensors.row(1) = problem.sensors.row(0);
    problem.data.head(2) = problem.data(0) + Eigen::Array2d(500, -500);
    problem.faults.noise = 1e-13;
  }
  const Run run = minimize(problem);
  CHECK(run.converged());
  CHECK(run.newton_iterations == 0);
  CHECK(problem.usage.actions == 0);
}

TEST_CASE("states are solved as exactly as it takes when the prior mean already explains the data") {
  MapOptions options;
  options.rel_tolerance = 1e-6;
  for (const double unexplained : {0.0, 1e-5, 1e-3, 0.3}) {
    CAPTURE(unexplained);
    DenseProblem problem(exponential, 30, 10, 0.001, 1);
    problem.faults.state_error = 1;
    problem.data = unexplained * problem.data + (1 - unexplained) * problem.predict(dense(problem.prior().mean()));
    const Run run = minimize(problem, options);
    CHECK((run.converged() && run.newton_iterations == 0) == (unexplained == 0));
    if (unexplained > 0) check_minimum(problem, run, 1e-6);
  }
}

TEST_CASE("a start elsewhere is still measured against the gradient at the prior mean") {
  const DenseProblem problem(exponential, 40, 15, 0.01, 4);
  MapOptions options;
  options.rel_tolerance = 1e-4;
  Run rough = minimize(problem, options);
  options.rel_tolerance = 1e-9;
  options.start = rough.point->parameter();
  rough.point.reset();
  SUBCASE("which is computed") {}
  SUBCASE("or given") { options.reference_gradient_norm = rough.reference_gradient_norm; }
  problem.usage = {};
  const Run run = minimize(problem, options);
  check_minimum(problem, run);
  CHECK(run.rows.front().cost == rough.cost);
  CHECK(run.reference_gradient_norm == rough.reference_gradient_norm);
  CHECK(problem.usage.linearizations == run.newton_iterations + (options.reference_gradient_norm ? 1 : 2));
}

TEST_CASE("a run that cannot converge says why and keeps its best iterate") {
  DenseProblem problem(exponential, 40, 15, 0.01, 4);
  MapOptions options;
  const auto after_two_steps = [&](const VectorXd&) { return problem.usage.linearizations > 3; };
  Stop expected = Stop::line_search_failed;
  std::string advice = "stalled";
  SUBCASE("too few iterations") {
    options.max_iterations = 2;
    expected = Stop::iteration_limit;
    advice = "map.max_iterations";
  }
  SUBCASE("no trial can be solved") { problem.faults.forward_fails = after_two_steps; }
  SUBCASE("a Hessian action fails") {
    problem.faults.hessian_fails = after_two_steps;
    expected = Stop::hessian_solve_failed;
  }
  SUBCASE("the gradient points the wrong way") {
    problem.faults.gradient_factor = -1;
    advice = "infem verify";
  }
  SUBCASE("the tolerance is below the noise") {
    problem.faults.noise = 1e-11;
    options.rel_tolerance = 1e-16;
    options.max_iterations = 1000;
    advice = "map.rel_tolerance";
  }
  const Run run = minimize(problem, options);
  CHECK(run.stop == expected);
  CHECK_MESSAGE(run.failure.find(advice) != std::string::npos, run.failure);
  CHECK(run.newton_iterations < 30);
  const double lowest = std::ranges::min(run.rows, {}, &NewtonStep::cost).cost;
  CHECK(problem.cost(run.parameter) == doctest::Approx(lowest).epsilon(1e-8));
}

TEST_CASE("a start that cannot be solved is an error") {
  DenseProblem problem(linear, 10, 3, 0.01, 1);
  problem.faults.forward_fails = [](const VectorXd&) { return true; };
  CHECK_THROWS_AS(minimize(problem), SolveError);
}

}  // namespace infem::test
