#pragma once

#include <vector>

#include "mesh/topology.hpp"

namespace infem {

/// What the ranks agree on about a vertex or another node.
struct GlobalNode {
  std::int64_t id = -1;
  int owner = 0;           ///< the lowest rank that holds it
  bool is_shared = false;  ///< with another rank
};

/// Of a mesh without structure. A node is known by the global ids of the vertices around it, so ranks find the nodes
/// that they share by messages between neighbours.
struct VertexTopology final : Mesh::Topology {
  struct Nodes {
    std::vector<GlobalNode> nodes;  ///< in the order in which the cells first use them, as are the ids of an owner
    CellTable cell_nodes;
    std::int32_t owned = 0;
    std::int64_t first_id = 0;  ///< of the owned ones
  };
  /// `mesh` is the one that this belongs to. Collective.
  [[nodiscard]] Nodes find_nodes(const Mesh& mesh, int order) const;
  [[nodiscard]] NodeNumbers number_nodes(const Mesh& mesh, int order) const override;

  std::vector<GlobalNode> vertices;
  /// The vertices of each cell, in the order of its linear element. Those of straight cells are the mesh's nodes, so it
  /// is empty for them.
  CellTable curved_corners;
};

/// The table of a curved mesh, whose cells each have nodes of their own.
CellTable unshared_nodes(const Mesh& mesh);

/// A corner of a cell and its share in a node, if the nodes were evenly spaced.
struct CornerWeight {
  int corner;
  int weight;  ///< out of the order cubed
};
/// For each node of the element, the corners of the vertex, edge, face or cell that it lies within.
std::vector<std::vector<CornerWeight>> corner_weights(Shape shape, int order);

}  // namespace infem
