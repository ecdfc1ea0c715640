#include "inference/laplace.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "dense_problem.hpp"
#include "infem/errors.hpp"

namespace infem::test {
namespace {

LaplacePosterior posterior_of(const DenseProblem& problem, int rank, Reporter& reporter = Reporter::silent()) {
  const DensePrior& prior = problem.prior();
  const auto point = problem.linearize(prior.mean(), {});
  return {prior, prior.mean(), find_eigenpairs(problem, *point, {.rank = rank}), reporter};
}

MatrixXd hessian_of(const DenseProblem& problem) {
  return problem.misfit_hessian(dense(problem.prior().mean()), HessianKind::full);
}

MatrixXd exact_covariance(const DenseProblem& problem) {
  return inverse(hessian_of(problem) + problem.prior().precision);
}

DenseProblem few_readings(double noise_std = 0.01) { return {DenseProblem::Response::linear, 40, 8, noise_std, 1}; }

VectorXd draw(const LaplacePosterior& posterior, std::uint64_t key) {
  return dense(posterior.samples({&key, 1}).at(0));
}

VectorXd relative_errors(const Vector& found, const MatrixXd& covariance) {
  return dense(found).cwiseQuotient(covariance.diagonal()).array() - 1;
}

}  // namespace

TEST_SUITE("parallel") {
  TEST_CASE("the variances at a probe are those of the leading dense eigenpairs") {
    const DenseProblem problem(DenseProblem::Response::linear, 70, 60, 0.002, 2);
    const DensePrior& prior = problem.prior();
    const auto [values, vectors] = prior.eigenpairs(hessian_of(problem));
    const int rank = 15;
    const LaplacePosterior posterior = posterior_of(problem, rank);
    std::vector<Vector> functionals;
    for (int node = 0; node < 69; node += 7) {
      VectorXd b = VectorXd::Zero(70);
      b.segment<2>(node) << 0.3, 0.7;
      functionals.push_back(prior.spread(b));
    }
    const std::vector<Variances> found = posterior.variances(functionals);
    REQUIRE(found.size() == functionals.size());
    for (std::size_t probe = 0; probe < found.size(); ++probe) {
      const VectorXd b = dense(functionals[probe]);
      const double before = b.dot(prior.covariance * b);
      double after = before;
      for (int i = 0; i < rank; ++i) after -= values(i) / (1 + values(i)) * std::pow(b.dot(vectors.col(i)), 2);
      CHECK(std::abs(found[probe].prior / before - 1) < 1e-12);
      CHECK(std::abs(found[probe].posterior / after - 1) < 1e-4);
    }
  }

  TEST_CASE("small problems have exact variance fields, where the data add variance too") {
    const DenseProblem problem(7, {4e4, 30, 2, 0.1, -0.01, -0.3, -0.95});
    RecordingReporter reporter;
    const VarianceFields fields = posterior_of(problem, 7).variance_fields({}, reporter);
    CHECK(relative_errors(fields.posterior, exact_covariance(problem)).norm() < 1e-8);
    CHECK(fields.samples == 0);
    CHECK(fields.relative_error == 0);
    CHECK(reporter.progress_is_orderly());

    const DenseProblem low_rank = few_readings();
    const VarianceFields partial = posterior_of(low_rank, 20).variance_fields();
    CHECK(relative_errors(partial.prior, low_rank.prior().covariance).norm() < 1e-10);
    CHECK(relative_errors(partial.posterior, exact_covariance(low_rank)).norm() < 1e-7);
  }

  TEST_CASE("a sample depends on its key and not on the ranks") {
    const DenseProblem spread = few_readings();
    const DenseProblem alone(DenseProblem::Response::linear, 40, 8, 0.01, 1, Communicator::self());
    const LaplacePosterior posterior = posterior_of(spread, 8);
    const VectorXd expected = draw(posterior_of(alone, 8), 5);
    CHECK((draw(posterior, 5) - expected).norm() < 1e-8 * expected.norm());
    CHECK((draw(posterior, 6) - expected).norm() > 0.1 * expected.norm());
  }
}

TEST_CASE("a variance that the data cut by twelve digits keeps its own") {
  const DenseProblem problem(DenseProblem::Response::linear, 40, 1, 1e-7, 1);
  const VectorXd sensor = problem.sensors.row(0);
  const Variances found = posterior_of(problem, 1).variances(std::vector{problem.prior().spread(sensor)}).at(0);
  REQUIRE(found.prior > 1e12);
  CHECK(std::abs(found.posterior / (found.prior / (1 + found.prior)) - 1) < 1e-8);
}

TEST_CASE("samples have the posterior's mean and covariance") {
  const DenseProblem problem = few_readings();
  const LaplacePosterior posterior = posterior_of(problem, 8);
  const int count = 8000;
  MatrixXd draws(40, count);
  std::vector<std::uint64_t> keys(count);
  std::iota(keys.begin(), keys.end(), 0);
  const std::vector<Vector> samples = posterior.samples(keys);
  for (int i = 0; i < count; ++i) draws.col(i) = dense(samples.at(i)) - dense(posterior.mean());
  // Against the exact precision, each direction has unit variance, the best informed ones too.
  const auto [values, vectors] = problem.prior().eigenpairs(hessian_of(problem));
  const VectorXd scales = (values.array() + 1).sqrt();
  const MatrixXd white = scales.asDiagonal() * vectors.transpose() * problem.prior().precision * draws;
  const double standard_error = 1 / std::sqrt(count);
  CHECK(white.rowwise().mean().cwiseAbs().maxCoeff() < 4 * standard_error);
  CHECK((white * white.transpose() / count - MatrixXd::Identity(40, 40)).cwiseAbs().maxCoeff() < 6 * standard_error);
}

TEST_CASE("sampled variance fields are positive, unbiased and as accurate as they claim") {
  const DenseProblem problem = few_readings(1e-4);
  const LaplacePosterior posterior = posterior_of(problem, 8);
  const MatrixXd covariance = exact_covariance(problem);
  const int repeats = 100;
  MatrixXd errors(40, repeats), prior_errors(40, repeats);
  double claimed = 0;
  for (int i = 0; i < repeats; ++i) {
    RecordingReporter reporter;
    const VarianceFields fields =
        posterior.variance_fields({.exact_up_to = 0, .samples = 50, .seed = static_cast<std::uint64_t>(i)}, reporter);
    errors.col(i) = relative_errors(fields.posterior, covariance);
    prior_errors.col(i) = relative_errors(fields.prior, problem.prior().covariance);
    claimed = fields.relative_error;
    CHECK(reporter.progress_is_orderly());
  }
  CHECK(errors.minCoeff() > -1);
  // A standard deviation has half the relative error of its variance.
  CHECK(errors.norm() / std::sqrt(errors.size()) / 2 == doctest::Approx(claimed).epsilon(0.1).scale(0));
  CHECK(errors.rowwise().mean().cwiseAbs().maxCoeff() < 4 * 2 * claimed / std::sqrt(repeats));
  CHECK(prior_errors.rowwise().mean().cwiseAbs().maxCoeff() < 4 * 2 * claimed / std::sqrt(repeats));
}

TEST_CASE("a saddle point is refused, though its negative eigenvalue is not among those asked for") {
  const DenseProblem problem(30, {100, 10, 1, -1.5});
  CHECK_THROWS_WITH_AS(posterior_of(problem, 3), doctest::Contains("gauss-newton"), SolveError);
}

TEST_CASE("leaving out large eigenvalues draws a warning") {
  const DenseProblem problem(30, {100, 50, 10});
  RecordingReporter cut, whole;
  posterior_of(problem, 2, cut);
  posterior_of(problem, 3, whole);
  CHECK(cut.warnings.find("about 10,") != std::string::npos);
  CHECK(whole.warnings.empty());
}

TEST_CASE("without information the posterior is the prior") {
  const DenseProblem problem(20, {});
  const LaplacePosterior posterior = posterior_of(problem, 5);
  CHECK(relative_errors(posterior.variance_fields().posterior, problem.prior().covariance).norm() < 1e-12);
  CHECK((draw(posterior, 1) - dense(posterior.mean()) - dense(problem.prior().sample(1))).norm() < 1e-12);
}

}  // namespace infem::test
