#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "operators/gpu/compressed_rows.hpp"
#include "operators/gpu/context.hpp"
#include "operators/kernels.hpp"

namespace infem::gpu {

/// `count` batches, from place `first` on in `order`. An empty `order` stands for the batches' own.
struct BatchRange {
  const Buffer& order;
  std::int32_t first, count;
};

/// The entries of each batch, and their transpose. Kernels write each cell's results to a buffer, and a second kernel
/// sums those of each entry in a fixed order: there are no atomics, and every run gives the same bits.
class ChunkedRestriction final : public Restriction {
 public:
  enum class Cells : std::uint8_t { interior, at_ghosts, all };
  /// Queues a kernel that fills the buffer with the results of the batches, [batch of the range][entry][lane].
  using Work = std::function<void(const BatchRange&, const Buffer&)>;

  /// What a sum does to its entries before it stores them.
  struct Finish {
    const CompressedRows* faces;  ///< may be null; their product with `x` is added first
    Reals x;
    Reals fixed_bits;  ///< see `Constraints::fixed_bits`
    EntryUpdate update;
  };

  ChunkedRestriction(std::shared_ptr<Context> context, const Space& space, const CellSet& cells);

  static const ChunkedRestriction& of(const std::shared_ptr<const Restriction>& restriction) {
    return dynamic_cast<const ChunkedRestriction&>(*restriction);
  }

  [[nodiscard]] std::int32_t width() const { return width_; }
  /// How many entries `batches` batches have.
  [[nodiscard]] std::size_t entry_count(std::size_t batches) const { return batches * width_ * batch_size; }
  [[nodiscard]] std::int32_t batch_count() const { return (cell_count_ + batch_size - 1) / batch_size; }
  // See `entries_of` in kernels/entries.cl.
  [[nodiscard]] const Buffer& starts() const { return starts_; }
  [[nodiscard]] const Buffer& indices() const { return indices_; }

  /// Adds the results of `work` to `y`, chunk by chunk. With `overwrite`, all of `y` counts as zero before.
  /// `finish` needs `overwrite` and `is_one_sum`.
  void sum(Cells cells, const Work& work, Reals y, bool overwrite = false, const Finish& finish = {}) const;
  /// Whether one launch completes every entry: no other chunk or rank adds to it.
  [[nodiscard]] bool is_one_sum() const;

 private:
  struct Chunk {
    std::int32_t first, count;
    bool at_ghosts;
    std::size_t row_count = 0;
    Buffer rows{}, offsets{}, sources{};  // see `sum_cells` in kernels/item_kernels.cl
  };

  /// Calls visit(index in the vector, place in the cell buffer) for each entry of each cell of the batches.
  template <class Visit>
  void for_entries(std::span<const std::int32_t> batches, const Visit& visit) const;
  void plan_chunks() const;
  /// `counts` has a zero for each stored entry, before and after.
  void transpose(std::span<const std::int32_t> batches, std::vector<std::uint32_t>& counts, Chunk& chunk) const;

  std::shared_ptr<Context> context_;
  std::int32_t width_, cell_count_, owned_, stored_;
  bool is_on_one_rank_;
  Buffer starts_, indices_;

  // The chunks are planned on first use, since many restrictions are only read through. The host's tables go then.
  mutable std::vector<std::uint32_t> host_starts_ = {0};
  mutable std::vector<std::int32_t> host_indices_;
  mutable Buffer order_;  // the batches that touch no ghost come first
  mutable std::vector<Chunk> chunks_;
};

}  // namespace infem::gpu
