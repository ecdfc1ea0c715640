#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "operators/cpu/jobs.hpp"
#include "operators/cpu/schedule.hpp"
#include "operators/kernels.hpp"

namespace infem::cpu {

/// When a pass over the groups of batches first and last adds to each entry, so that entries can be cleared just before
/// and used just after.
struct RangesByGroup {
  struct Group {
    std::vector<EntryRange> begun, completed;
  };
  std::vector<Group> groups;
  std::vector<EntryRange> untouched;
  std::vector<EntryRange> unfinished;  ///< owned entries that no group completes: other ranks add to them, or no one
};

/// The indices of each batch, and an order of work in which threads never add to the same entry. That order does not
/// depend on the number of threads, so neither do the sums.
class BatchRestriction final : public Restriction {
 public:
  enum class Cells : std::uint8_t { interior, at_ghosts, all };
  /// Gets a range of batches and scratch space.
  using Work = std::function<void(std::int32_t, std::int32_t, void*)>;

  BatchRestriction(const Space& space, const CellSet& cells);

  static const BatchRestriction& of(const std::shared_ptr<const Restriction>& restriction) {
    return dynamic_cast<const BatchRestriction&>(*restriction);
  }

  [[nodiscard]] BatchIndices indices() const { return {offsets_.data(), indices_.data(), width_, cell_count_}; }
  /// The nodes along x of a tensor-product cell, or 0.
  [[nodiscard]] int line_nodes() const { return line_nodes_; }
  /// Runs `work` on all threads; it may add to the entries of its batches.
  void run(Cells cells, std::size_t scratch_packs, const Work& work) const;
  [[nodiscard]] std::int32_t group_of(std::int32_t batch) const { return batch / group_size_; }
  /// Empty where the ranges are too short to pay, as on unstructured meshes.
  [[nodiscard]] const std::optional<RangesByGroup>& ranges() const { return ranges_; }

 private:
  void find_ranges(const IndexMap& map, std::array<std::vector<Schedule::Task>, 2> by_side);
  /// Gives each group of batches a colour that none of those it shares an entry with has; interior ones, then others.
  [[nodiscard]] std::array<std::vector<Schedule::Task>, 2> colour_groups(const Space& space) const;
  /// Puts each group after those of lower colours that it shares an entry with.
  void order_groups(const Space& space, std::vector<Schedule::Task>& groups) const;
  template <class Visit>
  void for_group_entries(std::int32_t first_batch, const Visit& visit) const;

  int width_, line_nodes_;
  std::int32_t cell_count_;
  std::int32_t group_size_;  // in batches
  std::vector<std::int64_t> offsets_ = {0};
  std::vector<std::int32_t> indices_;
  bool is_worth_threads_;
  std::optional<RangesByGroup> ranges_;
  Schedule interior_, at_ghosts_;  // a task is the first batch of a group
};

/// Runs `work` on all threads, for batches that write nothing in common.
void run_independent(std::int32_t batch_count, std::size_t scratch_packs, const BatchRestriction::Work& work);

}  // namespace infem::cpu
