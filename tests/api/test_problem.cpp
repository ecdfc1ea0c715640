#include <csignal>
#include <thread>

#include "api/small_problem.hpp"

namespace infem::api {
namespace {

TEST_SUITE_BEGIN("parallel");

TEST_CASE("the gradient and the Hessian are those of the cost") {
  const Problem problem(small_definition());
  const Numbers m = random_numbers(problem.parameter_dofs(), 1, 0.2), v = random_numbers(problem.parameter_dofs(), 2);
  constexpr double h = 1e-5;
  const Hessian hessian = problem.hessian(m);  // which must outlast the calls at other points
  const double slope = (problem.cost(moved(m, h, v)) - problem.cost(moved(m, -h, v))) / (2 * h);
  CHECK(product(problem.gradient(m), v) == doctest::Approx(slope).epsilon(1e-7));
  const Numbers change = moved(problem.gradient(moved(m, h, v)), -1, problem.gradient(moved(m, -h, v)));
  const Numbers curvature = moved(Numbers(v.size()), 1 / (2 * h), change);
  CHECK(relative_distance(hessian.apply(v), curvature) < 1e-7);
  CHECK(relative_distance(problem.hessian(m, true).apply(v), curvature) > 1e-3);
  CHECK(problem.verify(m, v).passed);
}

TEST_CASE("the cost is the misfit of what the sensors read plus the prior's term") {
  const Problem problem(small_definition());
  const Numbers m = problem.prior_samples(1, 5).values;
  const Numbers residuals = moved(problem.observe(m), -1, problem.observed());
  const Numbers deviation = moved(m, -1, problem.prior_mean());
  const double expected = product(residuals, residuals) / std::pow(problem.noise_std()[0], 2) / 2 +
                          product(deviation, problem.apply(Operator::precision, deviation)) / 2;
  CHECK(problem.cost(m) == doctest::Approx(expected).epsilon(1e-12));
  const Array at_sensors = problem.evaluate("u", problem.sensors()[0].points, {}, problem.forward(m));
  CHECK(relative_distance(at_sensors.values, problem.observe(m)) < 1e-12);
  CHECK(relative_distance(problem.truth(), problem.interpolate("sin(3*x)*y")) < 1e-14);
}

TEST_CASE("the operators integrate and invert") {
  const Problem problem(small_definition());
  const Numbers x = problem.interpolate([](const Names& at) { return at["x"]; }), y = problem.interpolate("y");
  CHECK(product(x, problem.apply(Operator::mass, y)) == doctest::Approx(0.25).epsilon(1e-12));
  const Numbers many = random_numbers(19 * problem.parameter_dofs(), 3);
  CHECK(relative_distance(problem.apply(Operator::mass_inverse, problem.apply(Operator::mass, many)), many) < 1e-9);
  CHECK(relative_distance(problem.apply(Operator::covariance, problem.apply(Operator::precision, many)), many) < 1e-8);
}

TEST_CASE("a forward solve needs neither prior nor data, and is exact for a quadratic") {
  Definition definition = small_definition();
  definition.prior = definition.data = {};
  definition.pde["residual"] = "exp(m) * inner(grad(u), grad(test(u))) - 2*test(u)";
  const Problem problem(definition);
  const Numbers m = problem.interpolate("log(4)"), u = problem.forward(m);
  const Array nodes = problem.coordinates("u");
  REQUIRE(nodes.shape == std::vector<std::size_t>{99, 2});
  for (std::size_t i = 0; i < u.size(); ++i) {
    const double x = row_of(nodes, i)[0];
    CHECK(std::abs(u[i] - x * (1 - x) / 4) < 1e-11);
  }
  const Array flux = problem.evaluate("exp(m)*grad(u)", {{2, 2}, {0.1, 0.3, 1.5, 0.5}}, m, u);
  CHECK(flux.values[0] == doctest::Approx(0.8).epsilon(1e-9));
  CHECK(std::isnan(flux.values[2]));
  CHECK_REFUSED(problem.cost(m), "needs a prior");
  CHECK_REFUSED(problem.evaluate("u", nodes, m), "needs the state");
}

TEST_CASE("several parameters lie one after the other") {
  Definition definition = small_definition();
  definition.parameter =
      Named{{"f", Space{.space = "constant"}}, {"m", Space{.components = 2}}, {"b", Space{.on = "top"}}};
  definition.pde["residual"] = "exp(m[0]) * inner(grad(u), grad(test(u))) - (f + m[1])*test(u)";
  definition.pde["boundary"] = Term{.on = "top", .residual = "b*test(u)"};
  definition.prior = Named{
      {"f", Prior{.mean = 3, .std = 1}}, {"m", Prior{.gamma = 1, .delta = 2}}, {"b", Prior{.gamma = 1, .delta = 2}}};
  const Problem problem(definition);
  const auto squares = [](const Array& points) {
    Array values{{points.shape[0]}, {}};
    for (std::size_t i = 0; i < points.shape[0]; ++i) values.values.push_back(std::pow(row_of(points, i)[0], 2));
    return values;
  };
  const Numbers all = problem.interpolate(Named{{"m", {"x", "y"}}, {"b", NodeFunction{squares}}});
  REQUIRE(all.size() == 1 + 60 + 6);
  CHECK(all[0] == doctest::Approx(3));
  const Array nodes = problem.coordinates("m"), top = problem.coordinates("b");
  for (std::size_t i = 0; i < 60; ++i) CHECK(all[1 + i] == doctest::Approx(row_of(nodes, i % 30)[i / 30]));
  for (std::size_t i = 0; i < 6; ++i) {
    CHECK(row_of(top, i)[1] == doctest::Approx(1));
    CHECK(all[problem.fields()[3].offset + i] == doctest::Approx(std::pow(row_of(top, i)[0], 2)));
  }
  CHECK_REFUSED(problem.coordinates("f"), "has no nodes");
}

TEST_CASE("at full rank the posterior's covariance is the inverse of the Hessian") {
  const Problem problem(small_definition());
  const MapPoint fit = problem.find_map();
  REQUIRE(fit.converged);
  CHECK(fit.cost == doctest::Approx(problem.cost(fit.parameter)).epsilon(1e-10));
  const Posterior posterior = problem.laplace(fit.parameter, {.rank = 7, .hessian = "gauss-newton"});
  const Numbers v = random_numbers(problem.parameter_dofs(), 4);
  CHECK(relative_distance(posterior.apply_covariance(problem.hessian(fit.parameter, true).apply(v)), v) < 1e-4);

  const Array vectors = posterior.eigenvectors();
  const Numbers first(vectors.values.begin(), vectors.values.begin() + problem.parameter_dofs());
  CHECK(product(first, problem.hessian(fit.parameter, true).apply(first)) ==
        doctest::Approx(1 + posterior.eigenvalues()[0]).epsilon(1e-6));

  Numbers unit(v.size(), 0.0);
  unit[11] = 1;
  const double variance = posterior.apply_covariance(unit)[11];
  CHECK(posterior.variances().posterior[11] / variance == doctest::Approx(1).epsilon(1e-8));
  CHECK(posterior.variances_at(problem.coordinates("m")).posterior[11] / variance == doctest::Approx(1).epsilon(1e-8));
  const Array samples = posterior.samples(100, 7);
  double squares = 0;
  for (std::size_t i = 0; i < 100; ++i) squares += std::pow(row_of(samples, i)[11] - fit.parameter[11], 2);
  CHECK(std::abs(squares / 100 / variance - 1) < 3 * std::sqrt(2.0 / 100));
  CHECK(std::ranges::equal(row_of(posterior.samples(2, 7), 1), row_of(samples, 1)));
}

TEST_CASE("one rank gives the numbers of all") {
  const Problem all(small_definition()), one(small_definition(), {.communicator = MPI_COMM_SELF});
  const Numbers m = all.prior_samples(1).values;
  CHECK(relative_distance(one.prior_samples(1).values, m) < 1e-9);
  CHECK(relative_distance(one.forward(m), all.forward(m)) < 1e-9);
  CHECK(relative_distance(one.gradient(m), all.gradient(m)) < 1e-8);
}

TEST_CASE("a callback sees each iterate, and one rank's can end the search or fail") {
  const auto log = std::make_shared<KeptLog>();
  const Problem problem(small_definition(), {}, log);
  const bool is_last = problem.hardware().rank == problem.hardware().ranks - 1;
  const MapPoint early = problem.find_map({}, {}, [&](const NewtonStep& step, const Numbers& m) {
    CHECK(problem.cost(m) == doctest::Approx(step.cost).epsilon(1e-9));
    return !is_last || step.iteration < 2;
  });
  CHECK(!early.converged);
  CHECK(early.history.size() == 3);
  CHECK(log->warnings.find("Newton steps") == std::string::npos);
  CHECK(problem.find_map({}, early.parameter).cost == doctest::Approx(problem.find_map().cost).epsilon(1e-10));

  const auto fail = [&](const NewtonStep& /*step*/, const Numbers& /*m*/) {
    return is_last ? throw std::range_error("mine") : true;
  };
  CHECK_THROWS_WITH(static_cast<void>(problem.find_map({}, {}, fail)), doctest::Contains("mine"));
  CHECK(!problem.find_map({.max_iterations = 1}).converged);
  CHECK((log->warnings.find("limit on iterations") != std::string::npos) == (problem.hardware().rank == 0));
}

TEST_CASE("Ctrl-C on one rank stops all, and the problem stays usable") {
  const Problem problem(small_definition());
  const Interruptible interruptible;
  const auto press = [&](const NewtonStep& step, const Numbers& /*m*/) {
    if (step.iteration == 1 && problem.hardware().rank == problem.hardware().ranks - 1) CHECK(std::raise(SIGINT) == 0);
    return true;
  };
  CHECK_THROWS_AS(static_cast<void>(problem.find_map({}, {}, press)), Interrupted);
  CHECK(problem.find_map().converged);
}

TEST_CASE("vectors that are wrong, or differ between ranks, are refused on all") {
  const Problem problem(small_definition());
  Numbers m = problem.prior_mean();
  CHECK_REFUSED(problem.cost(Numbers(7)), "has 7 numbers, but it needs 30");
  CHECK_REFUSED(problem.find_map({.rel_tolerance = 2}), "map.rel_tolerance");
  CHECK_REFUSED(problem.prior_samples(-1), "must not be negative");
  if (problem.hardware().ranks > 1)
    CHECK_REFUSED(problem.cost(random_numbers(30, problem.hardware().rank)), "not the same on all ranks");
  m[4] = NAN;
  CHECK_REFUSED(problem.forward(m), "entry 4 is nan");
}

TEST_SUITE_END();

TEST_CASE("eigenpairs that cannot fit in memory are refused before they are sought") {
  Definition definition = small_definition();
  definition.mesh = Mesh{.box = Box{.cells = {500, 500}}};
  definition.state = Named{{"u", Space{}}};
  definition.data = Data{.points = {0.5, 0.5}, .value = 1, .noise_std = 1};
  const Problem problem(definition);
  CHECK_THROWS_AS(static_cast<void>(problem.laplace(problem.prior_mean(), {.rank = 200'000})), ResourceError);
}

TEST_CASE("results outlive their problem, and any thread may use or drop them") {
  std::optional<Problem> problem(std::in_place, small_definition());
  const Numbers m = problem->find_map().parameter;
  const Numbers expected = problem->hessian(m).apply(m);
  std::optional<Hessian> hessian = problem->hessian(m);
  const Posterior posterior = problem->laplace(m, {.rank = 3});
  problem.reset();
  Numbers found;
  std::jthread([&] { found = std::exchange(hessian, {})->apply(m); }).join();
  CHECK(found == expected);
  CHECK(posterior.samples(1).values.size() == m.size());
}

}  // namespace
}  // namespace infem::api
