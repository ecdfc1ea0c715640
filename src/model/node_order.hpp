#pragma once

#include <cstdint>
#include <vector>

#include "mesh/mesh_source.hpp"
#include "mesh/space.hpp"

namespace infem {

/// For each owned node of `space`, its place in the order that users see, which does not depend on the ranks. The mesh
/// of `space` is that of `source` or a coarser level of it. docs/meshes.md states the order, and users' saved vectors
/// rely on it. Collective.
std::vector<std::int64_t> node_numbers(const Space& space, const MeshSource& source);

}  // namespace infem
