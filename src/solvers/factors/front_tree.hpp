#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace infem {

/// The entries of a whole square matrix, row by row.
struct Sparsity {
  std::span<const std::int32_t> offsets, columns;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(offsets.size()) - 1; }
};

/// All of a multifrontal factorisation that follows from the sparsity. A front is a small dense matrix: it sums some
/// entries and what its children leave, eliminates its first unknowns, and leaves the rest to its parent. It keeps the
/// lower triangle, and without symmetry also that of its transpose, as a second *side*.
struct FrontTree {
  /// `places` says where each unknown comes in the elimination. Of a symmetric matrix only the lower triangle is read.
  FrontTree(const Sparsity& sparsity, std::span<const std::int32_t> places, bool symmetric);

  /// The columns of a front that are eliminated, and stored, together.
  static constexpr int strip_width = 4;

  struct Front {
    std::int32_t pivots = 0, size = 0, children = 0;
    std::int32_t stride = 0;  ///< from one column to the next, with room for whole SIMD vectors
    std::size_t rows = 0;     ///< its first in `rows` and `rows_in_parent`
    std::size_t entries = 0;  ///< the end of its own among `entries`
    std::size_t in_work = 0;  ///< where its sides are while it is needed
  };
  struct Entry {
    std::size_t in_front;
    std::int32_t in_matrix;
  };
  /// Its part of a factor is `size` rows of `width` numbers, and follows that of the strip before.
  struct Strip {
    std::size_t rows;  ///< its first in `rows`
    std::int32_t size, width;
  };

  int sides;
  std::vector<std::int32_t> unknowns;  ///< in the order of their elimination, which `rows` count in
  std::vector<Front> fronts;           ///< each after its children
  std::vector<std::int32_t> rows, rows_in_parent;
  std::vector<Entry> entries;
  std::vector<Strip> strips;
  std::size_t factor_size = 0, work_size = 0;  ///< the numbers in one factor, and in all fronts that live at once
};

}  // namespace infem
