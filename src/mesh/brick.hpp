#pragma once

#include <optional>
#include <vector>

#include "mesh/box.hpp"
#include "mesh/box_partition.hpp"
#include "mesh/shape.hpp"

namespace infem {

/// One of the cells in each brick of a box, in coordinates that run from 0 to 1 across the brick.
struct BrickCell {
  Shape shape;
  /// Where the reference cell's origin is, and then the end of each of its axes. They are a simplex's corners.
  std::vector<Position> frame;

  /// The node nearest to a point of the reference cell, in a lattice with `order` steps across the brick.
  [[nodiscard]] Position steps(const Point& reference, int order) const;
  [[nodiscard]] Point to_reference(const Point& in_brick) const;

  struct Side {
    int axis;
    bool is_upper;
    /// In a box, the attribute of its faces on this side.
    [[nodiscard]] int attribute(int dimension) const;
  };
  /// The side of the brick in which a face of the cell lies, if any.
  [[nodiscard]] std::optional<Side> side_of(int face) const;
};

/// The brick itself, or its simplices around the diagonal from lower to upper. All are positively oriented.
std::vector<BrickCell> brick_cells(int dimension, bool simplices);

}  // namespace infem
