#pragma once

#include <cstdint>
#include <vector>

#include "mesh/families/vector_space.hpp"
#include "mesh/mesh_source.hpp"
#include "mesh/space.hpp"

namespace infem {

/// For each owned node of `space`, its place in the order that users see, which does not depend on the ranks. The mesh
/// of `space` is that of `source` or a coarser level of it. docs/meshes.md states the order, and users' saved vectors
/// rely on it. Collective.
std::vector<std::int64_t> node_numbers(const Space& space, const MeshSource& source);
/// The same for each owned unknown.
std::vector<std::int64_t> node_numbers(const VectorSpace& space, const MeshSource& source);

/// Puts in place of each of the distinct `keys` how many on all ranks are smaller. Collective.
void replace_by_places(std::vector<std::int64_t>& keys, const Communicator& communicator);

}  // namespace infem
