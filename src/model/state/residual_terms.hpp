#pragma once

#include "base/reporter.hpp"
#include "model/parameters/parameter_space.hpp"
#include "model/terms.hpp"

namespace infem {

/// The user's residual in the fields' carriers, with the constraints on means. Throws InputError if it cannot determine
/// the state. Collective.
Terms residual_terms(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                     const Variables& variables, Reporter& reporter);

}  // namespace infem
