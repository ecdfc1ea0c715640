#pragma once

#include <unordered_map>

#include "mesh/files/raw_mesh.hpp"

namespace infem::mesh_files {

/// Adds pieces with nodes of their own to a mesh. A node at exactly the place of an earlier piece's node becomes
/// that node; nodes that coincide within one piece stay apart.
class PieceJoiner {
 public:
  explicit PieceJoiner(RawMesh& whole) : whole_(whole) {}

  void add(const SourceFile& file, RawMesh piece);

 private:
  struct PointHash {
    std::size_t operator()(const Point& point) const;
  };

  std::vector<int> join_nodes(const std::vector<Point>& nodes);

  RawMesh& whole_;
  std::unordered_map<Point, int, PointHash> node_at_;
  std::size_t indexed_nodes_ = 0;
};

}  // namespace infem::mesh_files
