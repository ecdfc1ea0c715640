#pragma once

#include <optional>
#include <vector>

#include "operators/field_space.hpp"

namespace infem::cpu {

/// A space of order 1 or 2 on a box, seen as lines of nodes along x. Line i holds the entries from i * `size` on: the
/// ends of its cells, then at order 2 their middles.
struct BoxLines {
  /// Empty unless the space is on the CPU, and this rank has whole rows of cells and whole lines, each in order.
  static std::optional<BoxLines> of(const FieldSpace& field);

  /// The first cell of each row of `cells`; empty unless they are whole rows.
  [[nodiscard]] std::vector<std::int32_t> rows_of(const Space& space, const CellSet& cells) const;

  std::int32_t row_cells, size;
  std::int32_t owned, stored;      ///< how many lines
  std::vector<std::int32_t> rows;  ///< the first cell of each
};

}  // namespace infem::cpu
