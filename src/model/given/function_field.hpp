#pragma once

#include "model/given/model_mesh.hpp"

namespace infem {

/// Calls the function of `field` once, with those of this rank's own nodes that need a value, unless there are none.
/// Its error on any rank is thrown on all. Collective.
HostField make_function_field(const KnownField& field, const KnownField::FromFunction& source, const ModelMesh& level);

}  // namespace infem
