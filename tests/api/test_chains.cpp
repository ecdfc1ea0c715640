#include "api/small_problem.hpp"

namespace infem::api {
namespace {

TEST_SUITE_BEGIN("parallel");

TEST_CASE("every rank gets the draws of chains, and they are those of one rank") {
  const Mcmc options{.kernel = "mala", .samples = 8, .burn_in = 4, .chains = 3, .keep_parameter = true};
  const Problem problem(small_definition()), alone(small_definition(), {.communicator = MPI_COMM_SELF});
  const Chains chains = problem.laplace(problem.find_map().parameter).mcmc(options);
  const Array draws = chains.draws("parameter");
  CHECK(draws.shape == std::vector<std::size_t>{3, 8, 30});
  const Chains expected = alone.laplace(alone.find_map().parameter).mcmc(options);
  CHECK(relative_distance(draws.values, expected.draws("parameter").values) < 1e-5);
  CHECK(relative_distance(chains.summary().variance, expected.summary().variance) < 1e-5);
  CHECK(chains.summary().traces.front().thinned.values == chains.draws("misfit").values);
  CHECK(chains.summary().r_hat == doctest::Approx(expected.summary().r_hat));
  CHECK_REFUSED(problem.mcmc({.kernel = "gibbs"}), "mcmc.kernel");
}

TEST_SUITE_END();

}  // namespace
}  // namespace infem::api
