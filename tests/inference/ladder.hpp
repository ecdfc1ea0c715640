#pragma once

#include <doctest/doctest.h>

#include <cmath>

#include "dense_problem.hpp"
#include "inference/map_point.hpp"

namespace infem::test {

/// One problem on 129, 65 and 33 nodes, with linear interpolation between them.
struct Ladder {
  explicit Ladder(double noise_std = 0.004, int readings = 40) {
    for (const int size : {129, 65, 33}) {
      problems.push_back(
          std::make_shared<DenseProblem>(DenseProblem::Response::exponential, size, readings, noise_std, 5));
      problems.back()->data = fine().data;
    }
    for (std::size_t i = 1; i < problems.size(); ++i) {
      const DensePrior *from = &problems[i]->prior(), *to = &problems[i - 1]->prior();
      MatrixXd matrix = MatrixXd::Zero(to->mass.size(), from->mass.size());
      for (int row = 0; row < matrix.rows(); ++row) {
        matrix(row, row / 2) += 0.5;
        matrix(row, (row + 1) / 2) += 0.5;
      }
      levels.push_back(
          {.problem = problems[i],
           .prolong = [=](const Vector& v) { return to->spread(matrix * dense(v)); },
           .prolong_transpose = [=](const Vector& g) { return from->spread(matrix.transpose() * dense(g)); },
           .state_dofs = matrix.cols(),
           .relative_cost = std::pow(8.0, -static_cast<double>(i))});
    }
  }
  [[nodiscard]] DenseProblem& fine() const { return *problems.front(); }

  /// By dense algebra.
  void check_minimum(const MapResult& result) const {
    REQUIRE_MESSAGE(result.converged(), result.failure);
    const auto norm_at = [&](const Vector& m) {
      return fine().gradient(dense(m)).cwiseQuotient(fine().prior().mass.cwiseSqrt()).norm();
    };
    CHECK(result.reference_gradient_norm == doctest::Approx(norm_at(fine().prior().mean())).epsilon(1e-9));
    CHECK(norm_at(result.point->parameter()) <= 1.1e-9 * result.reference_gradient_norm);
    CHECK(fine().usage.most_alive <= 2);
  }

  std::vector<std::shared_ptr<DenseProblem>> problems;
  std::vector<CoarseLevel> levels;
};

}  // namespace infem::test
