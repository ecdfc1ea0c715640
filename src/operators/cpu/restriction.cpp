#include "operators/cpu/restriction.hpp"

#include <algorithm>
#include <array>
#include <bit>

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

}  // namespace

BatchRestriction::BatchRestriction(const Space& space, const CellSet& cells)
    : width_(static_cast<int>(space.cell_dofs[cells.cells.front()].size())),
      line_nodes_(is_tensor_product(cells.shape) ? space.order + 1 : 0),
      cell_count_(cells.size()),
      group_size_(group_size_for(cells.batch_count())) {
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
  colour_groups(space, cells);
}

void BatchRestriction::colour_groups(const Space& space, const CellSet& cells) {
  // Bit c says that a group of colour c holds the entry. Groups that find every colour taken run alone.
  using Colours = std::uint32_t;
  constexpr int colour_count = 32;
  std::vector<Colours> taken(space.map->stored(), 0);
  std::array<std::vector<std::vector<std::int32_t>>, 2> by_side;  // interior, then at ghosts
  for (auto& colours : by_side) colours.resize(colour_count);
  for (std::int32_t first = 0; first < cells.batch_count(); first += group_size_) {
    const std::int32_t begin = first * batch_size;
    const auto group = std::span(cells.cells).subspan(begin, std::min(group_size_ * batch_size, cell_count_ - begin));
    Colours near = 0;
    std::int32_t highest = 0;
    for (const std::int32_t cell : group) {
      for (const std::int32_t dof : space.cell_dofs[cell]) {
        near |= taken[dof];
        highest = std::max(highest, dof);
      }
    }
    auto& colours = by_side[highest >= space.map->owned() ? 1 : 0];
    const int colour = std::countr_one(near);
    if (colour == colour_count) {
      colours.push_back({first});
      continue;
    }
    colours[colour].push_back(first);
    for (const std::int32_t cell : group) {
      for (const std::int32_t dof : space.cell_dofs[cell]) taken[dof] |= Colours{1} << colour;
    }
  }
  for (auto& colours : by_side) {
    interior_colours_ = colours_.size();
    std::erase_if(colours, [](const auto& groups) { return groups.empty(); });
    colours_.insert(colours_.end(), colours.begin(), colours.end());
  }
}

void BatchRestriction::run(Cells cells, std::size_t scratch_packs, const Work& work) const {
  const std::size_t first = cells == Cells::at_ghosts ? interior_colours_ : 0;
  const std::size_t last = cells == Cells::interior ? interior_colours_ : colours_.size();
  if (first == last) return;
  const auto batch_count = static_cast<std::int32_t>(offsets_.size()) - 1;
#pragma omp parallel if (static_cast<std::int64_t>(cell_count_) * width_ > worth_threads)
  {
    void* scratch = thread_scratch(scratch_packs);
    for (std::size_t colour = first; colour < last; ++colour) {
#pragma omp for schedule(static) nowait
      for (const std::int32_t begin : colours_[colour])
        work(begin, std::min(begin + group_size_, batch_count), scratch);
      if (colour + 1 < last) {
#pragma omp barrier
      }
    }
  }
}

void run_independent(std::int32_t batch_count, std::size_t scratch_packs, const BatchRestriction::Work& work) {
  const std::int32_t group_size = group_size_for(batch_count);
#pragma omp parallel for schedule(static) if (batch_count > 8)
  for (std::int32_t begin = 0; begin < batch_count; begin += group_size) {
    work(begin, std::min(begin + group_size, batch_count), thread_scratch(scratch_packs));
  }
}

}  // namespace infem::cpu
