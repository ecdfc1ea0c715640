#pragma once

#include <memory>

#include "mesh/vertex_topology.hpp"

namespace infem {

/// Halves each cell of `coarse` along every axis, and fills `fine`, which so far has only what all levels share. A
/// child's id is eight times its parent's, plus its number among its siblings. Collective.
std::shared_ptr<const VertexTopology> refine(const Mesh& coarse, const VertexTopology& topology, Mesh& fine);

}  // namespace infem
