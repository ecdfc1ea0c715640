#include "study/prior_advice.hpp"

#include <fmt/format.h>

#include <cmath>

namespace infem {
namespace {

constexpr std::array<char, 3> axis_names = {'x', 'y', 'z'};

double extent(const MeshSource& mesh, int axis) { return mesh.upper[axis] - mesh.lower[axis]; }

void warn_if_unresolved(const ParameterSummary& parameter, const PriorCoefficients& prior, const MeshSource& mesh,
                        Reporter& reporter) {
  const ParameterDescription& field = parameter.description;
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    const double spacing = std::ldexp(mesh.cell_size()[axis], field.coarsen) / field.order;
    // The distance over which the correlation decays by e; under the bilaplacian a fixed part of its length.
    const double decay = std::sqrt(prior.gamma * prior.anisotropy[axis][axis] / prior.delta);
    if (decay >= spacing) continue;
    reporter.warning(fmt::format(
        "the mesh does not resolve the prior of {}: along {} its correlation length is {:.3g} and the parameter's "
        "nodes are "
        "{:.3g} apart, so its variance depends on the mesh; refine the mesh, or check the units of the prior",
        field.name, axis_names[axis],
        parameter.scales ? parameter.scales->correlation_length[field.faces ? 0 : axis] : decay, spacing));
    return;
  }
}

void warn_if_nearly_constant(const ParameterSummary& parameter, const MeshSource& mesh, Reporter& reporter) {
  constexpr double extents = 20;
  for (int axis = 0; axis < mesh.dimension; ++axis) {
    if (parameter.scales->correlation_length[parameter.description.faces ? 0 : axis] < extents * extent(mesh, axis))
      return;
  }
  reporter.warning(
      fmt::format("the prior's correlation length is over {} times the mesh's extent, so {} can only be nearly "
                  "constant and its standard deviation may be far from {:.3g}; check the units of the prior",
                  extents, parameter.description.name, parameter.scales->std));
}

}  // namespace

void advise_on_prior(const ParameterSummary& parameter, const MeshSource& mesh, Reporter& reporter) {
  const PriorDescription& prior = parameter.description.prior;
  if (const auto coefficients = constant_coefficients(prior))
    warn_if_unresolved(parameter, *coefficients, mesh, reporter);
  if (parameter.scales) warn_if_nearly_constant(parameter, mesh, reporter);
  if (prior.kind == PriorDescription::Kind::laplacian && dimension_of(parameter.description, mesh.dimension) > 1) {
    reporter.note(
        "the laplacian prior's pointwise variance grows as the mesh is refined, and so do the standard deviations "
        "reported here; the bilaplacian's does not");
  }
}

}  // namespace infem
