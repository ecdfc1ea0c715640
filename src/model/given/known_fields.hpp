#pragma once

#include "model/given/model_mesh.hpp"

namespace infem {

/// Throws InputError where the field has no value. Collective.
HostField make_known_field(const KnownField& field, const ModelMesh& mesh);

}  // namespace infem
