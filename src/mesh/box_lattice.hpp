#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "mesh/box_partition.hpp"

namespace infem {

/// One rank's numbers for the nodes of a box, which has `order` steps between the vertices of each brick. It needs no
/// messages, and its memory grows only with the surface of the rank's share.
///
/// A node belongs to the rank of the highest brick that holds it. The owned nodes are numbered row by row: first the
/// first node of every brick, then every second, and so on. The ghosts follow, by owner and then in their owner's
/// order.
class BoxLattice {
 public:
  /// A node, as seen from a brick.
  struct Offset {
    int next_brick;  ///< 1 on the brick's upper side along x
    int phase;       ///< steps along x from the lower side of that brick
    int y, z;
  };
  struct Ghost {
    int owner;
    std::int64_t key;

    auto operator<=>(const Ghost&) const = default;
  };

  BoxLattice(const BoxPartition& partition, int rank, int dimension, int order);

  [[nodiscard]] std::int32_t owned() const { return owned_; }
  [[nodiscard]] const std::vector<Ghost>& ghosts() const { return ghosts_; }

  /// `steps` are from the brick's lower corner.
  [[nodiscard]] Offset offset(const Position& steps) const;
  /// The brick must be this rank's.
  [[nodiscard]] std::int32_t number(const Position& brick, const Offset& offset) const {
    return number(
        {brick[0] + offset.next_brick, offset.phase, brick[1] * order_ + offset.y, brick[2] * order_ + offset.z});
  }
  /// Of one of this rank's nodes. A key names the same node on every rank.
  [[nodiscard]] std::int32_t number(std::int64_t key) const { return number(node_of(key)); }
  /// In steps from the lower corner of the box.
  [[nodiscard]] Position position(std::int64_t key) const;

 private:
  struct Node {
    std::int64_t brick, phase, y, z;
  };
  /// What this rank owns of a row of nodes along x: those of the bricks from `begin` to `end`, and the vertices up to
  /// `vertex_end`, which is one more at the side of the box.
  struct Row {
    std::int64_t begin = 0, end = 0, vertex_end = 0;
    std::int32_t first = 0;
  };

  void lay_out_rows(const std::vector<BrickRow>& share);
  void find_ghosts(const BoxPartition& partition, const std::vector<BrickRow>& share);

  [[nodiscard]] std::size_t row_index(std::int64_t y, std::int64_t z) const {
    return (z - lowest_z_) * rows_in_plane_ + y - lowest_y_;
  }
  [[nodiscard]] std::int32_t number(const Node& node) const {
    const Row& row = rows_[row_index(node.y, node.z)];
    if (node.brick < row.begin || node.brick >= row.vertex_end) return ghost_number(key_of(node));
    const std::int64_t before = node.phase == 0 ? 0 : node.phase * (row.end - row.begin) + row.vertex_end - row.end;
    return static_cast<std::int32_t>(row.first + before + node.brick - row.begin);
  }
  [[nodiscard]] std::int32_t ghost_number(std::int64_t key) const;
  [[nodiscard]] std::int64_t key_of(const Node& node) const;
  [[nodiscard]] Node node_of(std::int64_t key) const;

  Position bricks_;
  int order_, steps_along_z_;
  std::int64_t lowest_y_ = 0, lowest_z_ = 0, rows_in_plane_ = 0;
  std::vector<Row> rows_;  // every row of nodes in the share's hull
  std::int32_t owned_ = 0;
  std::vector<Ghost> ghosts_;
  std::vector<std::pair<std::int64_t, std::int32_t>> ghost_numbers_;  // by key
};

}  // namespace infem
