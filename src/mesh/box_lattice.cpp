#include "mesh/box_lattice.hpp"

#include <algorithm>

namespace infem {

BoxLattice::BoxLattice(const BoxPartition& partition, int rank, int dimension, int order)
    : bricks_(partition.bricks()), order_(order), steps_along_z_(dimension == 3 ? order : 0) {
  const std::vector<BrickRow> share = partition.rows(rank);
  lay_out_rows(share);
  find_ghosts(partition, share);
}

void BoxLattice::lay_out_rows(const std::vector<BrickRow>& share) {
  const auto [front, back] = std::ranges::minmax(share, {}, &BrickRow::y);
  lowest_y_ = front.y * order_;
  lowest_z_ = share.front().z * order_;
  rows_in_plane_ = (back.y + 1 - front.y) * order_ + 1;
  rows_.resize(rows_in_plane_ * ((share.back().z + 1 - share.front().z) * steps_along_z_ + 1));
  for (const auto& [z, y, begin, end] : share) {
    for (int k = 0; k < steps_along_z_ + (z + 1 == bricks_[2] ? 1 : 0); ++k) {
      for (int j = 0; j < order_ + (y + 1 == bricks_[1] ? 1 : 0); ++j) {
        rows_[row_index(y * order_ + j, z * order_ + k)] = {begin, end, end == bricks_[0] ? end + 1 : end};
      }
    }
  }
  for (Row& row : rows_) {
    row.first = owned_;
    owned_ += static_cast<std::int32_t>((row.end - row.begin) * order_ + row.vertex_end - row.end);
  }
}

void BoxLattice::find_ghosts(const BoxPartition& partition, const std::vector<BrickRow>& share) {
  std::vector<std::int64_t> keys;
  for (const BrickRow& bricks : share) {
    for (std::int64_t z = bricks.z * order_; z <= bricks.z * order_ + steps_along_z_; ++z) {
      for (std::int64_t y = bricks.y * order_; y <= (bricks.y + 1) * order_; ++y) {
        const auto add = [&](std::int64_t from, std::int64_t to) {
          for (std::int64_t x = from; x < to; ++x) keys.push_back(key_of({x / order_, x % order_, y, z}));
        };
        const Row& own = rows_[row_index(y, z)];
        const std::int64_t from = bricks.begin * order_, to = bricks.end * order_ + 1;
        add(from, std::min(to, own.begin * order_));
        add(std::max(from, own.end * order_ + own.vertex_end - own.end), to);
      }
    }
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());

  std::vector<Position> highest_bricks;
  highest_bricks.reserve(keys.size());
  for (const std::int64_t key : keys) {
    Position& brick = highest_bricks.emplace_back(position(key));
    for (int axis = 0; axis < 3; ++axis) brick[axis] = std::min(brick[axis] / order_, bricks_[axis] - 1);
  }
  const std::vector<int> owners = partition.owners(std::move(highest_bricks));
  for (std::size_t i = 0; i < keys.size(); ++i) ghosts_.push_back({owners[i], keys[i]});
  std::ranges::sort(ghosts_);
  for (std::int32_t number = owned_; const Ghost& ghost : ghosts_) ghost_numbers_.emplace_back(ghost.key, number++);
  std::ranges::sort(ghost_numbers_);
}

BoxLattice::Offset BoxLattice::offset(const Position& steps) const {
  const auto along = [&](int axis) { return static_cast<int>(steps[axis]); };
  return {along(0) / order_, along(0) % order_, along(1), along(2)};
}

Position BoxLattice::position(std::int64_t key) const {
  const Node node = node_of(key);
  return {node.brick * order_ + node.phase, node.y, node.z};
}

std::int32_t BoxLattice::ghost_number(std::int64_t key) const {
  return std::ranges::lower_bound(ghost_numbers_, std::pair(key, 0))->second;
}

std::int64_t BoxLattice::key_of(const Node& node) const {
  return ((node.z * (bricks_[1] * order_ + 1) + node.y) * order_ + node.phase) * (bricks_[0] + 1) + node.brick;
}

BoxLattice::Node BoxLattice::node_of(std::int64_t key) const {
  const std::int64_t run = key / (bricks_[0] + 1), row = run / order_, rows_in_box = bricks_[1] * order_ + 1;
  return {key % (bricks_[0] + 1), run % order_, row % rows_in_box, row / rows_in_box};
}

}  // namespace infem
