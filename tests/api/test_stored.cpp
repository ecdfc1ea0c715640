#include <filesystem>

#include "api/small_problem.hpp"
#include "base/scratch_folder.hpp"

namespace infem::api {
namespace {

TEST_CASE("a run's stages are resumed, loaded and read") {
  const ScratchFolder folder;
  Definition definition = small_definition();
  definition.map = Map{};
  run(definition, folder.path());
  CHECK_REFUSED(run(definition, folder.path()), "holds the results of an earlier run");
  definition.laplace = Laplace{.rank = 3};
  const Report resumed = run(definition, folder.path(), {}, {}, {.resume = true});
  CHECK(resumed.json.find(R"("started_from": "result")") != std::string::npos);

  const Problem problem(small_definition());
  const Numbers m = problem.load_map(folder.path()).parameter;
  CHECK(relative_distance(m, problem.find_map().parameter) < 1e-7);
  CHECK(read_stored(folder.path(), "map").at("parameter").values == m);
  CHECK(relative_distance(problem.load_posterior(folder.path()).eigenvalues(),
                          problem.laplace(m, {.rank = 3}).eigenvalues()) < 1e-7);
  definition.prior = Prior{.gamma = 0.5, .delta = 3, .robin = true};
  CHECK_REFUSED(Problem(definition).load_map(folder.path()), "prior.mean is no longer given");
}

}  // namespace
}  // namespace infem::api
