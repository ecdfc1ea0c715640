#pragma once

#include "inference/map_point.hpp"

// `find_map_point` by the methods that work on the problem itself, without coarse levels.
namespace infem {

/// Newton-CG for any prior. Under bounds each step minimises the quadratic model within them, and under total
/// variation the prior's Hessian is the primal-dual one.
[[nodiscard]] MapResult run_projected_newton(const InverseProblem& problem, const MapOptions& options);

/// Steihaug's method in the norm of R, for a Gaussian prior.
[[nodiscard]] MapResult run_trust_region(const InverseProblem& problem, const MapOptions& options);

/// For a quadratic prior, with or without bounds. It takes no Hessian action.
[[nodiscard]] MapResult run_lbfgs(const InverseProblem& problem, const MapOptions& options);

}  // namespace infem
