#include "api/small_problem.hpp"

namespace infem::api {
namespace {

TEST_SUITE_BEGIN("parallel");

TEST_CASE("a quantity's gradient is that of its values, and gives the variance of its first order") {
  Definition definition = small_definition();
  const auto flux = [](const Names& at) { return -exp(at["m"]) * dot(grad(at["u"]), at["n"]); };
  definition.predict =
      Predict{.quantities = Named{{"flux", Quantity{.value = flux, .integral = "boundary", .on = "left"}}},
              .order = 1,
              .samples = 0};
  const Problem problem(definition);
  const Posterior posterior = problem.laplace(problem.find_map().parameter);
  const Quantities quantities = problem.quantities();
  const Numbers &m = posterior.mean(), v = random_numbers(problem.parameter_dofs(), 2),
                gradient = quantities.gradient(m);
  const double change = quantities.values(moved(m, 1e-5, v))[0] - quantities.values(moved(m, -1e-5, v))[0];
  CHECK(product(gradient, v) == doctest::Approx(change / 2e-5).epsilon(1e-6));

  const Prediction found = posterior.predict().at(0);
  const double variance = product(gradient, posterior.apply_covariance(gradient));
  CHECK(found.posterior->best().std.value == doctest::Approx(std::sqrt(variance)).epsilon(1e-7));
  CHECK(!found.posterior->second_order);
  CHECK(problem.predict({.order = 2}).at(0).prior->first_order.std.value == found.prior->first_order.std.value);
  CHECK_REFUSED(quantities.gradient(m, 1), "the last is 0");
  CHECK_REFUSED(posterior.predict({.quantities = Quantity{.value = "u"}}), "needs a name");
}

TEST_CASE("the leverages add up to the parameters that the data determine") {
  const Problem problem(small_definition());
  const Posterior posterior = problem.laplace(problem.find_map().parameter, {.rank = 7, .hessian = "gauss-newton"});
  const Numbers leverage = posterior.sensor_fit().leverage;
  CHECK(std::reduce(leverage.begin(), leverage.end()) ==
        doctest::Approx(posterior.information().effective_parameters).epsilon(1e-6));
}

TEST_SUITE_END();

}  // namespace
}  // namespace infem::api
