#pragma once

#include "model/parameters/parameter_block.hpp"

namespace infem {

/// Solves with the rows and columns of a definite `matrix` on the unknowns of `block` where `free` is 1, or with all
/// for null. The others are zero in what it is given and in what it gives. It serves as a preconditioner, so a solve
/// that stalls is no error. Collective.
PriorHessian::Product free_inverse(HostMatrix matrix, const Vector* free, const ParameterBlock& block);

}  // namespace infem
