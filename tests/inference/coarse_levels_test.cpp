#include <doctest/doctest.h>

#include <Eigen/Eigenvalues>
#include <cmath>

#include "dense_problem.hpp"
#include "inference/coarse_hessian.hpp"
#include "inference/map_point.hpp"
#include "inference/newton_system.hpp"
#include "ladder.hpp"

namespace infem::test {
namespace {

int plain_actions() {
  MapOptions options;
  options.plain = true;
  return find_map_point(Ladder().fine(), options).cg_iterations;
}

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("a Hessian from two levels below leaves a well-conditioned system") {
    const Ladder ladder(0.02);
    const DenseProblem &fine = ladder.fine(), &coarsest = *ladder.problems.back();
    CoarseHessian hessian(ladder.levels[1], *coarsest.linearize(coarsest.prior().mean(), {}), 0);
    hessian.refine(ladder.levels[1], *ladder.problems[1]);
    hessian.refine(ladder.levels[0], fine);
    const DensePrior& prior = fine.prior();
    const MatrixXd misfit = fine.misfit_hessian(dense(prior.mean()), HessianKind::gauss_newton);
    REQUIRE(prior.eigenpairs(misfit).first[0] > 1e3);

    MatrixXd preconditioner = MatrixXd::Identity(misfit.rows(), misfit.cols());
    for (auto column : preconditioner.colwise()) {
      Vector residual = prior.spread(column);
      hessian.discount(residual);
      column = prior.covariance * dense(residual);
    }
    CHECK((preconditioner - preconditioner.transpose()).norm() < 1e-8 * preconditioner.norm());
    const MatrixXd root = MatrixXd(misfit + prior.precision).llt().matrixL();
    const VectorXd spectrum =
        Eigen::SelfAdjointEigenSolver<MatrixXd>(root.transpose() * preconditioner * root).eigenvalues();
    CHECK(spectrum.maxCoeff() < 10 * spectrum.minCoeff());
  }

  TEST_CASE("coarse levels lead to the same minimum in fewer fine actions") {
    const Ladder ladder;
    const MapResult result = find_map_point(ladder.fine(), {}, ladder.levels);
    ladder.check_minimum(result);
    CHECK(result.cg_iterations == ladder.fine().usage.actions);
    CHECK(result.cg_iterations < plain_actions() / 2);
    REQUIRE(result.coarse_runs.size() == 2);
    CHECK(result.coarse_runs[1].cg_iterations + result.coarse_runs[1].preconditioner_actions ==
          ladder.problems[1]->usage.actions);
    // The coarsest level's Hessian comes from its 40 readings, and takes no action with solves.
    const Usage& coarsest = ladder.problems[2]->usage;
    CHECK(result.coarse_runs[0].preconditioner_actions > 0);
    CHECK(coarsest.sensitivities >= 40);
    CHECK(coarsest.actions <= result.coarse_runs[0].cg_iterations);
  }

  TEST_CASE("a level with the same parameters gives its Hessian exactly, alone or below a coarser mesh") {
    Ladder ladder(0.02);
    const DenseProblem& middle = *ladder.problems[1];
    const CoarseLevel same{.problem = ladder.problems[1], .prolong = {}, .prolong_transpose = {}};
    CoarseHessian hessian(same, *middle.linearize(middle.prior().mean(), {}), 0);
    hessian.refine(same, middle);
    const DensePrior& prior = middle.prior();
    const MatrixXd misfit = middle.misfit_hessian(dense(prior.mean()), HessianKind::gauss_newton);
    const auto [values, vectors] = prior.eigenpairs(misfit);
    for (int i = 0; i < 5; ++i) {
      const VectorXd dual = prior.precision * vectors.col(i);
      Vector residual = prior.spread((1 + values[i]) * dual);
      hessian.discount(residual);
      CHECK((dense(residual) - dual).norm() < 1e-5 * dual.norm());
    }
    ladder.levels[1] = same;
    const MapResult result = find_map_point(ladder.fine(), {}, ladder.levels);
    ladder.check_minimum(result);
    CHECK(result.coarse_runs[1].newton_iterations <= 1);
  }
}

TEST_CASE("plain Newton-CG leaves the coarse levels alone") {
  const Ladder ladder;
  MapOptions options;
  options.plain = true;
  CHECK(find_map_point(ladder.fine(), options, ladder.levels).cg_iterations == plain_actions());
  CHECK(ladder.problems[1]->usage.linearizations == 0);
}

TEST_CASE("a level that cannot be solved is skipped") {
  for (const auto fault : {&Faults::forward_fails, &Faults::adjoint_fails, &Faults::hessian_fails}) {
    for (const std::size_t level : {1, 2}) {
      const Ladder ladder;
      ladder.problems[level]->faults.*fault = [](const VectorXd&) { return true; };
      const MapResult result = find_map_point(ladder.fine(), {}, ladder.levels);
      ladder.check_minimum(result);
      CHECK(result.cg_iterations <= plain_actions());
    }
  }
}

TEST_CASE("a coarse Hessian that is far off is dropped after a few actions") {
  const Ladder ladder;
  DenseProblem& coarse = *ladder.problems[1];
  coarse.sensors *= 1e-3;
  std::optional<CoarseHessian> hessian(std::in_place, ladder.levels[0], *coarse.linearize(coarse.prior().mean(), {}),
                                       0);
  hessian->refine(ladder.levels[0], ladder.fine());
  const auto point = ladder.fine().linearize(ladder.fine().prior().mean(), {});
  NewtonSystem system(ladder.fine(), hessian), plain(ladder.fine());
  const auto step_of = [&](NewtonSystem& solver) {
    return dense(solver.solve(*point, HessianKind::gauss_newton, point->misfit_gradient(), {.reduction = 1e-6}).step);
  };
  const VectorXd wanted = step_of(plain);
  CHECK((step_of(system) - wanted).norm() < 1e-6 * wanted.norm());
  CHECK(!hessian);
  CHECK(system.hessian_actions() == plain.hessian_actions() + 3);
}

TEST_CASE("a level gives no Hessian if it takes many directions to fit data more precise than itself") {
  for (const double noise_std : {1e-3, 1e-6}) {
    CAPTURE(noise_std);
    Ladder ladder(noise_std, 60);
    ladder.levels.pop_back();
    const MapResult result = find_map_point(ladder.fine(), {}, ladder.levels);
    ladder.check_minimum(result);
    REQUIRE(result.coarse_runs.size() == 1);
    CHECK((result.coarse_runs[0].preconditioner_actions == 0) == (noise_std < 1e-4));
  }
}

TEST_CASE("Lanczos on a coarse level sees the end of a low rank, also with inexact solves for the prior") {
  for (const int readings : {3, 8, 13}) {
    CAPTURE(readings);
    const Ladder ladder(0.004, readings);
    const DenseProblem& coarse = *ladder.problems[1];
    coarse.prior().solve_error = 1;
    const CoarseHessian hessian(ladder.levels[0], *coarse.linearize(coarse.prior().mean(), {}), readings);
    CHECK(hessian.hessian_actions() <= readings + 8);
    CHECK(hessian.missing_curvature() == 0);
  }
}

TEST_CASE("levels that mislead change the work but not the answer") {
  for (const double factor : {0.05, 0.8, 30.0}) {
    CAPTURE(factor);
    const Ladder ladder;
    for (const std::size_t level : {1, 2}) ladder.problems[level]->sensors *= factor;
    const MapResult result = find_map_point(ladder.fine(), {}, ladder.levels);
    ladder.check_minimum(result);
    CHECK(result.cg_iterations <= 1.5 * plain_actions());
  }
}

}  // namespace infem::test
