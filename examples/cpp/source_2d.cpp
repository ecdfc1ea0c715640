// Log-conductivity of a square heated by a known source:  source_2d examples/source-2d/observations.csv
#include <cmath>
#include <cstdio>
#include <exception>
#include <infem/infem.hpp>

int main(int argc, char** argv) try {
  using namespace infem;
  const auto residual = [](const Names& at) {
    const Traced u = at["u"], m = at["m"], x = at["x"], y = at["y"];
    const Traced f = 1 + 8 * exp(-30 * (pow(x - 0.5, 2) + pow(y - 0.5, 2)));
    return exp(m) * inner(grad(u), grad(test(u))) - f * test(u);
  };
  const Problem problem({
      .mesh = Mesh{.box = Box{.cells = {48, 48}}},
      .state = Named{{"u", Space{.order = 2}}},
      .parameter = Named{{"m", Space{.order = 1}}},
      .pde = Pde{.residual = residual, .dirichlet = Dirichlet{.on = {"left", "right"}, .value = 0}},
      .prior = Prior{.gamma = 1, .delta = 8, .robin = true},
      .data = Data{.file = argc > 1 ? argv[1] : "observations.csv", .noise_std = 0.00138483},
  });

  const MapPoint fit = problem.find_map();
  const Posterior posterior = problem.laplace(fit.parameter, {.rank = 38});
  const Variances centre = posterior.variances_at({.shape = {2}, .values = {0.51, 0.49}});
  if (problem.hardware().rank == 0) {
    std::printf("%d Newton iterations, %d CG, J = %.8e\n", fit.newton_iterations, fit.cg_iterations, fit.cost);
    std::printf("std of m near the centre: %.4f, and %.4f without the data\n", std::sqrt(centre.posterior[0]),
                std::sqrt(centre.prior[0]));
  }
  return fit.converged ? 0 : 3;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
