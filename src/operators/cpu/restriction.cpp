#include "operators/cpu/restriction.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace infem::cpu {
namespace {

static_assert(lanes_per_batch == batch_size);

/// Below this many indices, waking the other threads costs more than it saves.
constexpr std::int64_t worth_threads = 4096;

void* thread_scratch(std::size_t packs) {
  struct alignas(pack_bytes) Block {
    std::array<std::byte, pack_bytes> bytes;
  };
  thread_local std::vector<Block> blocks;
  if (blocks.size() < packs) blocks.resize(packs);
  return blocks.data();
}

/// Large groups keep the entries that neighbouring cells share in the cache; many keep many threads busy.
std::int32_t group_size_for(std::int32_t batch_count) { return std::clamp((batch_count + 31) / 32, 1, 256); }

/// Calls visit(value, range) for each run of equal values.
template <class Visit>
void for_equal_runs(std::span<const std::int32_t> values, const Visit& visit) {
  for (std::size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    while (end < values.size() && values[end] == values[begin]) ++end;
    visit(values[begin], EntryRange{begin, end});
  }
}

}  // namespace

BatchRestriction::BatchRestriction(const Space& space, const CellSet& cells)
    : width_(static_cast<int>(space.cell_dofs[cells.cells.front()].size())),
      line_nodes_(is_tensor_product(cells.shape) ? space.order + 1 : 0),
      cell_count_(cells.size()),
      group_size_(group_size_for(cells.batch_count())),
      is_worth_threads_(static_cast<std::int64_t>(cell_count_) * width_ > worth_threads) {
  for (std::int32_t first = 0; first < cell_count_; first += batch_size) {
    std::array<const std::int32_t*, batch_size> dofs{};
    bool consecutive = true;
    for (int lane = 0; lane < batch_size; ++lane) {
      dofs[lane] = space.cell_dofs[cells.cells[std::min(first + lane, cell_count_ - 1)]].data();
      for (int entry = 0; consecutive && entry < width_; ++entry) {
        consecutive = dofs[lane][entry] == dofs[0][entry] + lane;
      }
    }
    for (int entry = 0; entry < width_; ++entry) {
      for (int lane = 0; lane < (consecutive ? 1 : batch_size); ++lane) indices_.push_back(dofs[lane][entry]);
    }
    offsets_.push_back(static_cast<std::int64_t>(indices_.size()));
  }
  indices_.shrink_to_fit();
  auto [interior, at_ghosts] = colour_groups(space);
  if (space.mesh->spacing && cells.face == whole_cell) find_ranges(*space.map, {interior, at_ghosts});
  order_groups(space, interior);
  order_groups(space, at_ghosts);
  interior_ = Schedule(std::move(interior));
  at_ghosts_ = Schedule(std::move(at_ghosts));
}

template <class Visit>
void BatchRestriction::for_group_entries(std::int32_t first_batch, const Visit& visit) const {
  const auto end = std::min(first_batch + group_size_, static_cast<std::int32_t>(offsets_.size()) - 1);
  for (std::int32_t batch = first_batch; batch < end; ++batch) {
    const int run = offsets_[batch + 1] - offsets_[batch] == width_ ? batch_size : 1;
    for (std::int64_t i = offsets_[batch]; i < offsets_[batch + 1]; ++i) {
      for (std::int32_t entry = indices_[i], last = entry + run; entry < last; ++entry) visit(entry);
    }
  }
}

std::array<std::vector<Schedule::Task>, 2> BatchRestriction::colour_groups(const Space& space) const {
  // Bit c says that a group of colour c holds the entry. Groups that find every colour taken get one of their own.
  using Colours = std::uint32_t;
  constexpr int shared_colours = 32;
  int own_colour = shared_colours;
  std::vector<Colours> taken(space.map->stored(), 0);
  std::array<std::vector<Schedule::Task>, 2> by_side;
  for (std::int32_t first = 0; first + 1 < std::ssize(offsets_); first += group_size_) {
    Colours near = 0;
    std::int32_t highest = 0;
    for_group_entries(first, [&](std::int32_t entry) {
      near |= taken[entry];
      highest = std::max(highest, entry);
    });
    const int colour = std::countr_one(near) < shared_colours ? std::countr_one(near) : own_colour++;
    by_side[highest >= space.map->owned() ? 1 : 0].push_back({first, colour, {}});
    if (colour < shared_colours)
      for_group_entries(first, [&](std::int32_t entry) { taken[entry] |= Colours{1} << colour; });
  }
  return by_side;
}

void BatchRestriction::order_groups(const Space& space, std::vector<Schedule::Task>& groups) const {
  if (groups.size() < 2) return;
  std::vector<std::int32_t> by_colour(groups.size());
  std::iota(by_colour.begin(), by_colour.end(), 0);
  std::ranges::stable_sort(by_colour, {}, [&](std::int32_t group) { return groups[group].colour; });
  std::vector<std::int32_t> last_writer(space.map->stored(), -1);
  for (const std::int32_t group : by_colour) {
    std::vector<std::int32_t>& after = groups[group].after;
    for_group_entries(groups[group].id, [&](std::int32_t entry) {
      const std::int32_t before = std::exchange(last_writer[entry], group);
      if (before >= 0 && before != group && std::ranges::find(after, before) == after.end()) after.push_back(before);
    });
  }
}

void BatchRestriction::find_ranges(const IndexMap& map, std::array<std::vector<Schedule::Task>, 2> by_side) {
  constexpr std::int32_t nobody = -1;
  std::vector<std::int32_t> first(map.stored(), nobody);
  std::vector<std::int32_t> last(map.stored(), nobody);
  for (std::vector<Schedule::Task>& groups : by_side) {
    std::ranges::stable_sort(groups, {}, &Schedule::Task::colour);
    for (const Schedule::Task& task : groups) {
      for_group_entries(task.id, [&, group = group_of(task.id)](std::int32_t entry) {
        if (std::exchange(last[entry], group) == nobody) first[entry] = group;
      });
    }
  }
  for (const std::int32_t entry : map.shared()) last[entry] = nobody;
  RangesByGroup ranges;
  ranges.groups.resize(by_side[0].size() + by_side[1].size());
  for_equal_runs(first, [&](std::int32_t group, EntryRange range) {
    (group == nobody ? ranges.untouched : ranges.groups[group].begun).push_back(range);
  });
  std::int32_t count = 0;
  for_equal_runs(std::span(last).first(map.owned()), [&](std::int32_t group, EntryRange range) {
    (group == nobody ? ranges.unfinished : ranges.groups[group].completed).push_back(range);
    ++count;
  });
  constexpr std::int32_t worth_a_call = 128;
  if (count <= map.owned() / worth_a_call) ranges_ = std::move(ranges);
}

void BatchRestriction::run(Cells cells, std::size_t scratch_packs, const Work& work) const {
  const auto batch_count = static_cast<std::int32_t>(offsets_.size()) - 1;
  const auto run_group = [&](std::int32_t begin) {
    work(begin, std::min(begin + group_size_, batch_count), thread_scratch(scratch_packs));
  };
  if (cells != Cells::at_ghosts) interior_.run(is_worth_threads_, std::cref(run_group));
  if (cells != Cells::interior) at_ghosts_.run(is_worth_threads_, std::cref(run_group));
}

void run_independent(std::int32_t batch_count, std::size_t scratch_packs, const BatchRestriction::Work& work) {
  const std::int32_t group_size = group_size_for(batch_count);
#pragma omp parallel for schedule(static) if (batch_count > 8)
  for (std::int32_t begin = 0; begin < batch_count; begin += group_size) {
    work(begin, std::min(begin + group_size, batch_count), thread_scratch(scratch_packs));
  }
}

}  // namespace infem::cpu
