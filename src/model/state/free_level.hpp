#pragma once

#include "operators/stored_operator.hpp"

namespace infem {

/// For each owned entry, the number of its body times the components, plus its component.
std::vector<std::int32_t> level_numbers(const Space& space);

/// Whether a constant in some component, on some body of the mesh, is a null vector of the operator or of its
/// transpose. A solve with such an operator can seem to succeed, and data would then be fitted to an arbitrary offset.
/// Collective.
bool has_free_level(const StoredOperator& jacobian);

/// Likewise for a rigid motion, if the field has a component for each axis.
bool has_free_rotation(const StoredOperator& jacobian);

}  // namespace infem
