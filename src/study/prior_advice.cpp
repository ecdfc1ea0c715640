#include "study/prior_advice.hpp"

#include <fmt/format.h>

#include <cmath>

namespace infem {
namespace {

constexpr std::array<char, 3> axis_names = {'x', 'y', 'z'};

double extent(const MeshSource& mesh, int axis) { return mesh.upper[axis] - mesh.lower[axis]; }

/// The distance over which the prior's correlation decays by e; under the bilaplacian a fixed part of its length.
double decay_length(const PriorDescription& prior, int axis) {
  return std::sqrt(prior.gamma * prior.anisotropy[axis][axis] / prior.delta);
}

void warn_if_unresolved(const ProblemSummary& problem, Reporter& reporter) {
  const MeshSource& mesh = problem.mesh;
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    const double spacing = mesh.cell_size()[axis] / problem.parameter.order;
    const double decay = decay_length(problem.prior, axis);
    if (decay >= spacing) continue;
    reporter.warning(fmt::format(
        "the mesh does not resolve the prior: along {} its correlation length is {:.3g} and the parameter's nodes are "
        "{:.3g} apart, so its variance depends on the mesh; refine the mesh, or check the units of the prior",
        axis_names[axis], problem.prior_scales ? problem.prior_scales->correlation_length[axis] : decay, spacing));
    return;
  }
}

void warn_if_nearly_constant(const ProblemSummary& problem, const PriorScales& scales, Reporter& reporter) {
  constexpr double extents = 20;
  for (int axis = 0; axis < problem.mesh.dimension; ++axis) {
    if (scales.correlation_length[axis] < extents * extent(problem.mesh, axis)) return;
  }
  reporter.warning(fmt::format(
      "the prior's correlation length is over {} times the mesh's extent, so the parameter can only be nearly "
      "constant and its standard deviation may be far from {:.3g}; check the units of the prior",
      extents, scales.std));
}

}  // namespace

void advise_on_prior(const ProblemSummary& problem, Reporter& reporter) {
  warn_if_unresolved(problem, reporter);
  if (problem.prior_scales) {
    warn_if_nearly_constant(problem, *problem.prior_scales, reporter);
  } else {
    reporter.note(
        "the laplacian prior's pointwise variance grows as the mesh is refined, and so do the standard deviations "
        "reported here; the bilaplacian's does not");
  }
}

}  // namespace infem
