#include "mesh/box_partition.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>

namespace infem {
namespace {

/// Kernels are fastest on whole rows along x, so shares of this many rows are rounded to those.
constexpr std::int64_t rows_worth_rounding = 32;

struct Cuboid {
  Position lower, upper;
};

/// Cuboids that do not overlap.
using BrickSet = std::vector<Cuboid>;

std::int64_t brick_count(const BrickSet& set) {
  std::int64_t count = 0;
  for (const auto& [lower, upper] : set) count += (upper[0] - lower[0]) * (upper[1] - lower[1]) * (upper[2] - lower[2]);
  return count;
}

Cuboid hull(const BrickSet& set) {
  Cuboid all = set.front();
  for (const Cuboid& part : set) {
    for (int axis = 0; axis < 3; ++axis) {
      all.lower[axis] = std::min(all.lower[axis], part.lower[axis]);
      all.upper[axis] = std::max(all.upper[axis], part.upper[axis]);
    }
  }
  return all;
}

BrickSet slab(const BrickSet& set, int axis, std::int64_t from, std::int64_t to) {
  BrickSet within;
  for (Cuboid part : set) {
    part.lower[axis] = std::max(part.lower[axis], from);
    part.upper[axis] = std::min(part.upper[axis], to);
    if (part.lower[axis] < part.upper[axis]) within.push_back(part);
  }
  return within;
}

/// Some bricks, and the ranks that share them.
struct BrickGroup {
  BrickSet bricks;
  int first_rank, ranks;
};

/// The longest axis, then the others from z to x.
std::array<int, 3> cutting_order(const Cuboid& all) {
  const auto length = [&](int axis) { return (all.upper[axis] - all.lower[axis] - 1) * (axis == 0 ? 1 : 4); };
  std::array axes = {2, 1, 0};
  const auto longest = std::ranges::max_element(axes, {}, length);
  std::rotate(axes.begin(), longest, longest + 1);
  return axes;
}

/// A group in two. The cut is a plane with at most two steps, which make the shares even.
class BrickCut {
 public:
  explicit BrickCut(const BrickGroup& group)
      : lower{{}, group.first_rank, group.ranks / 2},
        upper{{}, group.first_rank + lower.ranks, group.ranks - lower.ranks} {
    const Cuboid all = hull(group.bricks);
    axes_ = cutting_order(all);
    const std::int64_t count = brick_count(group.bricks);
    std::int64_t wanted = count / group.ranks * lower.ranks + count % group.ranks * lower.ranks / group.ranks;
    const std::int64_t row = all.upper[0] - all.lower[0];
    if (axes_[0] != 0 && count / group.ranks >= rows_worth_rounding * row) wanted = (wanted + row / 2) / row * row;
    BrickSet undecided = group.bricks;
    for (const int axis : axes_) {
      const auto fits = [&](std::int64_t layer) { return brick_count(slab(undecided, axis, 0, layer + 1)) <= wanted; };
      std::int64_t layer = all.lower[axis];
      for (std::int64_t last = all.upper[axis] - 1; layer < last;) {
        const std::int64_t middle = std::midpoint(layer, last);
        if (fits(middle)) {
          layer = middle + 1;
        } else {
          last = middle;
        }
      }
      const BrickSet below = slab(undecided, axis, 0, layer);
      wanted -= brick_count(below);
      std::ranges::copy(below, std::back_inserter(lower.bricks));
      first_above_[axis] = layer;
      if (wanted == 0) {
        std::ranges::copy(slab(undecided, axis, layer, all.upper[axis]), std::back_inserter(upper.bricks));
        break;
      }
      std::ranges::copy(slab(undecided, axis, layer + 1, all.upper[axis]), std::back_inserter(upper.bricks));
      undecided = slab(undecided, axis, layer, layer + 1);
    }
  }

  [[nodiscard]] bool is_below(const Position& brick) const {
    for (const int axis : axes_) {
      if (brick[axis] != first_above_[axis]) return brick[axis] < first_above_[axis];
    }
    return false;
  }

  BrickGroup lower, upper;

 private:
  std::array<int, 3> axes_{};
  Position first_above_{};
};

void find_owners(const BrickGroup& group, const std::vector<Position>& bricks, std::span<std::size_t> asked,
                 std::vector<int>& owners) {
  if (group.ranks == 1 || asked.empty()) {
    for (const std::size_t i : asked) owners[i] = group.first_rank;
    return;
  }
  const BrickCut cut(group);
  const auto above = std::ranges::partition(asked, [&](std::size_t i) { return cut.is_below(bricks[i]); });
  find_owners(cut.lower, bricks, {asked.begin(), above.begin()}, owners);
  find_owners(cut.upper, bricks, above, owners);
}

}  // namespace

BoxPartition BoxPartition::refined(int dimension) const {
  BoxPartition finer = *this;
  for (int axis = 0; axis < dimension; ++axis) finer.scale_[axis] *= 2;
  return finer;
}

std::vector<BrickRow> BoxPartition::rows(int rank) const {
  BrickGroup group{{{{}, root_}}, 0, ranks_};
  while (group.ranks > 1) {
    BrickCut cut(group);
    group = std::move(rank < cut.upper.first_rank ? cut.lower : cut.upper);
  }
  std::vector<BrickRow> pieces;
  for (const auto& [lower, upper] : group.bricks) {
    for (std::int64_t z = lower[2] * scale_[2]; z < upper[2] * scale_[2]; ++z) {
      for (std::int64_t y = lower[1] * scale_[1]; y < upper[1] * scale_[1]; ++y) {
        pieces.push_back({z, y, lower[0] * scale_[0], upper[0] * scale_[0]});
      }
    }
  }
  // No cut crosses a row twice, so its pieces join.
  std::ranges::sort(pieces);
  std::vector<BrickRow> rows;
  for (const BrickRow& piece : pieces) {
    if (rows.empty() || rows.back().z != piece.z || rows.back().y != piece.y) rows.push_back(piece);
    rows.back().end = piece.end;
  }
  return rows;
}

std::vector<int> BoxPartition::owners(std::vector<Position> bricks) const {
  for (Position& brick : bricks) {
    for (int axis = 0; axis < 3; ++axis) brick[axis] /= scale_[axis];
  }
  std::vector<std::size_t> asked(bricks.size());
  std::iota(asked.begin(), asked.end(), 0);
  std::vector<int> owners(bricks.size());
  find_owners({{{{}, root_}}, 0, ranks_}, bricks, asked, owners);
  return owners;
}

}  // namespace infem
