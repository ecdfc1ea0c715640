#pragma once

#include <vector>

#include "model/given/model_mesh.hpp"

namespace infem {

/// Throws InputError unless `value` has so many components.
void require_components(const FieldValue& value, std::size_t components);

/// `value` at the owned nodes of `space`; where it jumps between cells, the mean over them. Throws InputError where it
/// is not finite. Collective.
std::vector<double> nodal_values(const ModelMesh& mesh, const Space& space, const FieldValue& value);

/// The same as a vector.
Vector interpolate(const ModelMesh& mesh, const FieldSpace& space, const FieldValue& value);

}  // namespace infem
