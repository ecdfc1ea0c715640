#pragma once

#include <memory>

#include "model/inverse_problem.hpp"
#include "model/parameters/parameter_space.hpp"

// A prior borrows its block or space. Making one is collective, and throws InputError for coefficients that do not
// give a covariance.
namespace infem {

/// The priors built from A = gamma K + delta M + beta M_boundary: the laplacian, R = A, and the bilaplacian,
/// R = A M⁻¹ A. On faces, K and M are those of the surface.
std::unique_ptr<Prior> make_elliptic_prior(const ParameterBlock& block, Reporter& reporter);

/// R = I / std²
std::unique_ptr<Prior> make_independent_prior(const ParameterBlock& block);

/// From a covariance matrix, which every rank factorises on the host.
std::unique_ptr<Prior> make_dense_prior(const ParameterBlock& block, Reporter& reporter);

/// For a continuous field of order 1 in the cells.
std::unique_ptr<Prior> make_total_variation_prior(const ParameterBlock& block, Reporter& reporter);

/// Each parameter with its own prior and bounds, independent of the others.
std::unique_ptr<Prior> make_joint_prior(const ParameterSpace& parameters, Reporter& reporter);

}  // namespace infem
