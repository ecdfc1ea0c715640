#include "inference/eigenpairs.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "dense_problem.hpp"
#include "infem/errors.hpp"

namespace infem::test {
namespace {

using Values = std::vector<double>;

Values power_law(int count, double first, double exponent) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = first * std::pow(i + 1, -exponent);
  return values;
}

Values joined(Values values, const Values& more) {
  values.insert(values.end(), more.begin(), more.end());
  std::ranges::sort(values, std::greater());
  return values;
}

Eigenpairs solve(const DenseProblem& problem, const EigenOptions& options, Reporter& reporter = Reporter::silent()) {
  return find_eigenpairs(problem, *problem.linearize(problem.prior().mean(), {}), options, reporter);
}

/// The pairs are the first `count` of `spectrum`, with R-orthonormal vectors that satisfy the equation.
void check_pairs(const DenseProblem& problem, const Eigenpairs& pairs, const Values& spectrum, int count) {
  REQUIRE(std::ssize(pairs.values) == count);
  REQUIRE(std::ssize(pairs.vectors) == count);
  const DensePrior& prior = problem.prior();
  MatrixXd vectors(prior.mass.size(), count);
  for (int i = 0; i < count; ++i) {
    CAPTURE(i);
    CHECK(std::abs(pairs.values[i] / spectrum[i] - 1) < 1e-5);
    vectors.col(i) = dense(pairs.vectors[i]);
    const VectorXd dual = prior.precision * vectors.col(i);
    CHECK((dense(pairs.precision_vectors[i]) - dual).norm() < 1e-8 * dual.norm());
    const VectorXd residual = problem.extra_hessian * vectors.col(i) - spectrum[i] * dual;
    CHECK(std::sqrt(residual.dot(prior.covariance * residual)) < 1e-3 * std::abs(spectrum[i]));
  }
  CHECK((vectors.transpose() * prior.precision * vectors - MatrixXd::Identity(count, count)).norm() < 1e-8);
}

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("a falling spectrum with negative values converges in few actions, none of them exact") {
    const Values spectrum = joined(power_law(110, 3e4, 2.3), power_law(30, -0.6, 1));
    DenseProblem problem(150, spectrum);
    problem.faults.action_error = 1;
    RecordingReporter reporter;
    const Eigenpairs pairs = solve(problem, {.rank = 30, .oversampling = 0}, reporter);
    check_pairs(problem, pairs, spectrum, 30);
    CHECK(pairs.hessian_actions == problem.usage.actions);
    CHECK(pairs.hessian_actions <= 70);
    CHECK(pairs.largest_omitted == doctest::Approx(spectrum[30]).epsilon(0.01));
    CHECK(pairs.smallest_seen >= -0.6);
    CHECK(pairs.smallest_seen < 0);
    CHECK(problem.prior().precision_products == 0);
    CHECK(reporter.progress_is_orderly());
    CHECK(reporter.notes + reporter.warnings == "");
  }

  TEST_CASE("a rank above the number of unknowns is cut, also where a rank owns none") {
    for (const Values& spectrum : {Values{4, -0.5}, Values{900, 20, 3, 0.5, 0.01, -0.002, -0.7}}) {
      const int size = static_cast<int>(spectrum.size());
      const DenseProblem problem(size, spectrum);
      RecordingReporter reporter;
      check_pairs(problem, solve(problem, {.rank = 50}, reporter), spectrum, size);
      CHECK(reporter.notes.find("unknowns") != std::string::npos);
    }
  }

  TEST_CASE("every copy of a repeated eigenvalue is found") {
    for (const int copies : {2, 3, 6, 11}) {
      CAPTURE(copies);
      const Values spectrum = joined(power_law(70, 1e3, 2), Values(copies, 17));
      const DenseProblem problem(90, spectrum);
      check_pairs(problem, solve(problem, {.rank = copies + 9}), spectrum, copies + 9);
      check_pairs(problem, solve(problem, {.rank = {}, .threshold = 12}), spectrum, copies + 9);
    }
  }
}

TEST_CASE("copies are found just above the cut, and when they differ in the sixth digit") {
  for (std::uint64_t key = 1; key <= 6; ++key) {
    CAPTURE(key);
    const double split = key % 2 == 0 ? 0 : 2e-6;
    const Values spectrum = joined(power_law(100, 1e3, 1.5), {11.3, 11.3 * (1 + split), 11.3 * (1 - split)});
    const DenseProblem problem(110, spectrum, key);
    check_pairs(problem, solve(problem, {.rank = 22, .seed = key}), spectrum, 22);
  }
}

TEST_CASE("a multiple of the prior's precision has as many eigenpairs as are asked for") {
  const Values spectrum(40, 5.0);
  const DenseProblem problem(40, spectrum);
  for (const int rank : {1, 2, 13, 40}) {
    const Eigenpairs pairs = solve(problem, {.rank = rank});
    check_pairs(problem, pairs, spectrum, rank);
    CHECK(pairs.largest_omitted == doctest::Approx(rank < 40 ? 5 : 0));
  }
}

TEST_CASE("a Hessian of low rank gives its own pairs and says so") {
  for (const Values& spectrum : {Values{}, Values{1e8}, Values{1e6, 0.5}, power_law(12, 1e5, 4)}) {
    for (const double action_error : {0.0, 1.0}) {
      CAPTURE(spectrum.size());
      CAPTURE(action_error);
      DenseProblem problem(80, spectrum);
      problem.faults.action_error = action_error;
      RecordingReporter reporter;
      const Eigenpairs pairs = solve(problem, {.rank = 30}, reporter);
      check_pairs(problem, pairs, spectrum, static_cast<int>(spectrum.size()));
      CHECK(pairs.hessian_actions <= std::ssize(spectrum) + 16);
      CHECK(pairs.largest_omitted < 1e-3);
      CHECK(reporter.notes.find("is cut to " + std::to_string(spectrum.size())) != std::string::npos);
      CHECK(reporter.progress_is_orderly());
    }
  }
}

TEST_CASE("with few readings the Gauss-Newton pairs come from their sensitivities alone") {
  const DenseProblem problem(DenseProblem::Response::exponential, 60, 12, 0.01, 4);
  const MatrixXd hessian = problem.misfit_hessian(dense(problem.prior().mean()), HessianKind::gauss_newton);
  const VectorXd exact = problem.prior().eigenpairs(hessian).first;
  const Eigenpairs pairs = solve(problem, {.rank = 6, .hessian = HessianKind::gauss_newton});
  REQUIRE(pairs.values.size() == 6);
  for (int i = 0; i < 6; ++i) CHECK(pairs.values[i] == doctest::Approx(exact[i]).epsilon(1e-7));
  CHECK(problem.usage.sensitivities == 12);
  CHECK(problem.usage.actions == 0);
}

TEST_CASE("a guess of the largest eigenvalue that is off by ten either way leaves the pairs right") {
  const Values spectrum = power_law(60, 3e4, 2.3);
  DenseProblem problem(70, spectrum);
  problem.faults.action_error = 1;
  for (const double guess : {3e3, 3e5})
    check_pairs(problem, solve(problem, {.rank = 20, .largest_expected = guess}), spectrum, 20);
}

TEST_CASE("eigenvalues that matter and are lost beside the largest give a warning") {
  RecordingReporter reporter;
  CHECK(solve(DenseProblem(30, {1e14, 5, 2}), {.rank = 5}, reporter).values.size() == 1);
  CHECK(reporter.warnings.find("cannot be told from zero") != std::string::npos);
  CHECK(reporter.notes == "");
}

TEST_CASE("zeros come before negative eigenvalues") {
  const Values spectrum{50, 2, -0.1, -0.9};
  const DenseProblem problem(30, spectrum);
  const Eigenpairs pairs = solve(problem, {.rank = 10});
  check_pairs(problem, pairs, spectrum, 2);
  CHECK(pairs.smallest_seen == doctest::Approx(-0.9));
  check_pairs(problem, solve(problem, {.rank = 29}), spectrum, 3);
}

TEST_CASE("the search for positive eigenvalues ends where negative ones crowd towards zero") {
  const Values spectrum = joined({700, 30, 0.4, 0.002}, power_law(196, -0.8, 2));
  const DenseProblem problem(200, spectrum);
  const Eigenpairs pairs = solve(problem, {.rank = 10});
  check_pairs(problem, pairs, spectrum, 4);
  CHECK(pairs.smallest_seen == doctest::Approx(-0.8));
}

TEST_CASE("a flat spectrum converges through restarts") {
  Values spectrum(200);
  for (int i = 0; i < 200; ++i) spectrum[i] = 10 - 0.053 * i;
  const DenseProblem problem(200, spectrum);
  const EigenOptions options{.rank = 6, .oversampling = 0};
  const Eigenpairs pairs = solve(problem, options);
  check_pairs(problem, pairs, spectrum, 6);
  CHECK(2 * pairs.hessian_actions > eigen_vector_count(options, 200));
}

TEST_CASE("random spectra give the right pairs by rank and by threshold") {
  for (std::uint64_t key = 1; key <= 20; ++key) {
    CAPTURE(key);
    Values spectrum;
    for (std::uint64_t i = 0; spectrum.size() < 50; ++i) {
      const double value = std::pow(10, -2 + 6 * std::pow(random_uniform(key, 2 * i), 2));
      spectrum.insert(spectrum.end(), random_uniform(key, 2 * i + 1) < 0.15 ? 3 : 1, value);
    }
    spectrum = joined(spectrum, power_law(static_cast<int>(key), -0.9, 1));
    DenseProblem problem(80, spectrum, key);
    problem.faults.action_error = 0.1;
    const int rank = static_cast<int>(2 * key);
    check_pairs(problem, solve(problem, {.rank = rank, .seed = key}), spectrum, rank);
    const double threshold = 0.02 * static_cast<double>(key * key);
    const auto above = std::ranges::count_if(spectrum, [&](double value) { return value > threshold; });
    check_pairs(problem, solve(problem, {.rank = {}, .threshold = threshold}), spectrum, static_cast<int>(above));
  }
}

TEST_CASE("asking for nothing gives nothing, and nonsense is refused") {
  DenseProblem problem(30, power_law(30, 10, 2));
  CHECK(solve(problem, {.rank = 0}).values.empty());
  CHECK(solve(problem, {.rank = {}, .threshold = 11}).values.empty());
  CHECK_THROWS_AS(solve(problem, {.rank = -1}), InputError);
  CHECK_THROWS_AS(solve(problem, {.rank = {}, .threshold = 0}), InputError);
  problem.extra_hessian(3, 3) = std::nan("");
  CHECK_THROWS_AS(solve(problem, {.rank = 3}), SolveError);
}

}  // namespace infem::test
