#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace infem {

/// Whole numbers along each axis; in a plane the third is 0.
using Position = std::array<std::int64_t, 3>;

/// The bricks from `begin` up to `end` along x.
struct BrickRow {
  std::int64_t z, y, begin, end;

  auto operator<=>(const BrickRow&) const = default;
};

/// Which rank holds each brick of a box: each quadrilateral or hexahedron, before it is cut into simplices. It bisects
/// the box as `bisect` would, with the rows along x counted a quarter as long so that they are cut last. It keeps no
/// table, and finds only the cuts that a question needs.
class BoxPartition {
 public:
  /// There must be a brick for each rank. The shares differ by at most one, or by about a row if they have over 32.
  BoxPartition(const Position& bricks, int ranks) : root_(bricks), ranks_(ranks) {}

  /// With each brick halved along the first `dimension` axes, and its halves left on its rank.
  [[nodiscard]] BoxPartition refined(int dimension) const;

  [[nodiscard]] Position bricks() const { return {root_[0] * scale_[0], root_[1] * scale_[1], root_[2] * scale_[2]}; }
  /// Ascending, and at most one for each y and z.
  [[nodiscard]] std::vector<BrickRow> rows(int rank) const;
  [[nodiscard]] std::vector<int> owners(std::vector<Position> bricks) const;

 private:
  Position root_, scale_ = {1, 1, 1};
  int ranks_;
};

}  // namespace infem
