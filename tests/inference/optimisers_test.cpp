#include <doctest/doctest.h>

#include <algorithm>
#include <limits>

#include "dense_problem.hpp"
#include "inference/map_point.hpp"

namespace infem::test {
namespace {

struct Way {
  MapMethod method;
  bool is_bounded;
  std::string name;
};

const std::vector<Way> ways = {{MapMethod::trust_region, false, "trust-region"},
                               {MapMethod::lbfgs, false, "lbfgs"},
                               {MapMethod::newton_cg, true, "projected-newton"},
                               {MapMethod::lbfgs, true, "lbfgs"}};

/// The same two bounds on every unknown, or none.
struct Limits {
  double lower = -std::numeric_limits<double>::infinity(), upper = std::numeric_limits<double>::infinity();

  void impose_on(const DenseProblem& problem) const {
    const std::size_t owned = problem.prior().mean().owned().size;
    problem.prior().limits = {std::vector(owned, lower), std::vector(owned, upper)};
  }

  /// Of the gradient by dense algebra, less what presses against a bound.
  [[nodiscard]] double free_gradient_norm(const DenseProblem& problem, const VectorXd& m) const {
    VectorXd gradient = problem.gradient(m);
    for (int i = 0; i < m.size(); ++i) {
      if ((m[i] == lower && gradient[i] > 0) || (m[i] == upper && gradient[i] < 0)) gradient[i] = 0;
    }
    return problem.gradient_norm(problem.prior().spread(gradient));
  }
};

MapResult checked_minimum(const DenseProblem& problem, const Way& way, Limits limits) {
  way.is_bounded ? limits.impose_on(problem) : void(limits = {});
  MapOptions options;
  options.method = way.method;
  options.max_iterations = 500;
  double last_cost = std::numeric_limits<double>::infinity();
  options.on_iterate = [&](const NewtonStep& row, const Vector& iterate) {
    const VectorXd m = dense(iterate);
    CHECK((m.minCoeff() >= limits.lower && m.maxCoeff() <= limits.upper));
    CHECK(row.cost <= std::exchange(last_cost, row.cost) * (1 + 1e-12));
    return true;
  };
  MapResult result = find_map_point(problem, options);
  REQUIRE_MESSAGE(result.converged(), result.failure);
  const VectorXd m = dense(result.point->parameter());
  const VectorXd start = dense(problem.prior().mean()).cwiseMax(limits.lower).cwiseMin(limits.upper);
  CHECK(limits.free_gradient_norm(problem, m) <= 1.1e-9 * limits.free_gradient_norm(problem, start));
  CHECK(result.active_bounds == (m.array() == limits.lower || m.array() == limits.upper).count());
  CHECK(result.method == way.name);
  CHECK(problem.usage.most_alive <= 2);
  return result;
}

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("each optimiser descends within the bounds to a point that meets the conditions of a minimum") {
    for (const Way& way : ways) {
      for (std::uint64_t key = 1; key <= 2; ++key) {
        CAPTURE(way.name);
        CAPTURE(key);
        const DenseProblem problem(DenseProblem::Response::exponential, 30, 10, 0.02, key);
        const MapResult result = checked_minimum(problem, way, {-0.1, 0.2});
        CHECK((result.active_bounds > 0) == way.is_bounded);
        CHECK((problem.usage.actions + problem.usage.sensitivities == 0) == (way.method == MapMethod::lbfgs));
      }
    }
  }

  TEST_CASE("each optimiser steps around parameters at which a solve fails") {
    for (const Way& way : ways) {
      for (const auto fails : {&Faults::forward_fails, &Faults::adjoint_fails}) {
        CAPTURE(way.name);
        DenseProblem problem(DenseProblem::Response::exponential, 20, 6, 0.05, 3);
        problem.data = 30 * problem.predict(dense(problem.prior().mean()));
        const double highest = dense(checked_minimum(problem, way, {-1, 50}).point->parameter()).maxCoeff();
        problem.faults.*fails = [&](const VectorXd& m) { return m.maxCoeff() > highest + 0.5; };
        checked_minimum(problem, way, {-1, 50});
      }
    }
  }
}

TEST_CASE("each optimiser says why it stopped, and keeps its best iterate") {
  for (const Way& way : ways) {
    CAPTURE(way.name);
    DenseProblem problem(DenseProblem::Response::exponential, 20, 8, 0.02, 1, Communicator::self());
    if (way.is_bounded) Limits{-5, 5}.impose_on(problem);
    MapOptions options;
    options.method = way.method;
    options.max_iterations = 1;
    const VectorXd mean = dense(problem.prior().mean());
    const MapResult limited = find_map_point(problem, options);
    CHECK(limited.stop == MapResult::Stop::iteration_limit);
    CHECK(limited.cost < problem.cost(mean));

    problem.faults.forward_fails = [&](const VectorXd& m) { return m != mean; };
    const MapResult stuck = find_map_point(problem, options);
    CHECK_FALSE(stuck.converged());
    CHECK(stuck.failure.find("could not be solved") != std::string::npos);
  }
}

}  // namespace infem::test
