#include "operators/gpu/restriction.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace infem::gpu {

ChunkedRestriction::ChunkedRestriction(std::shared_ptr<Context> context, const Space& space, const CellSet& cells)
    : context_(std::move(context)),
      width_(static_cast<std::int32_t>(space.cell_dofs[cells.cells.front()].size())),
      cell_count_(cells.size()),
      owned_(space.map->owned()),
      stored_(space.map->stored()),
      is_on_one_rank_(space.map->communicator().size() == 1) {
  std::vector<std::int32_t> batch(entry_count(1));
  for (std::int32_t first = 0; first < cell_count_; first += batch_size) {
    bool consecutive = true;
    for (int lane = 0; lane < batch_size; ++lane) {
      const auto dofs = space.cell_dofs[cells.cells[std::min(first + lane, cell_count_ - 1)]];
      for (int entry = 0; entry < width_; ++entry) {
        batch[entry * batch_size + lane] = dofs[entry];
        consecutive = consecutive && dofs[entry] == batch[entry * batch_size] + lane;
      }
    }
    for (std::size_t i = 0; i < batch.size(); i += consecutive ? batch_size : 1) host_indices_.push_back(batch[i]);
    host_starts_.push_back(static_cast<std::uint32_t>(host_indices_.size()));
  }
  host_indices_.shrink_to_fit();
  starts_ = upload(context_->device(), host_starts_);
  indices_ = upload(context_->device(), host_indices_);
}

template <class Visit>
void ChunkedRestriction::for_entries(std::span<const std::int32_t> batches, const Visit& visit) const {
  std::uint32_t source = 0;
  for (const std::int32_t batch : batches) {
    const std::int32_t* indices = &host_indices_[host_starts_[batch]];
    const bool consecutive = std::cmp_equal(host_starts_[batch + 1] - host_starts_[batch], width_);
    const int lanes = std::min(batch_size, cell_count_ - batch * batch_size);
    for (int entry = 0; entry < width_; ++entry, source += batch_size) {
      for (int lane = 0; lane < lanes; ++lane) {
        visit(consecutive ? indices[entry] + lane : indices[entry * batch_size + lane], source + lane);
      }
    }
  }
}

void ChunkedRestriction::plan_chunks() const {
  std::vector<std::int32_t> order(batch_count());
  std::iota(order.begin(), order.end(), 0);
  const auto is_interior = [&](std::int32_t batch) {
    std::int32_t highest = 0;
    for_entries({&batch, 1}, [&](std::int32_t index, std::uint32_t) { highest = std::max(highest, index); });
    return highest < owned_;
  };
  std::int32_t interior = batch_count();
  if (stored_ > owned_) {
    interior -= static_cast<std::int32_t>(std::ranges::stable_partition(order, is_interior).size());
    order_ = upload(context_->device(), order);
  }
  const std::size_t most = context_->chunk_batches(entry_count(1) * sizeof(double));
  std::vector<std::uint32_t> counts(stored_, 0);
  std::vector<Chunk> chunks;
  for (std::int32_t first = 0; first < batch_count(); first += chunks.back().count) {
    const std::size_t left = (first < interior ? interior : batch_count()) - first;
    Chunk& chunk =
        chunks.emplace_back(Chunk{first, static_cast<std::int32_t>(std::min(left, most)), first >= interior});
    transpose(std::span(order).subspan(first, chunk.count), counts, chunk);
  }
  chunks_ = std::move(chunks);
  host_starts_ = std::vector<std::uint32_t>();
  host_indices_ = std::vector<std::int32_t>();
}

void ChunkedRestriction::transpose(std::span<const std::int32_t> batches, std::vector<std::uint32_t>& counts,
                                   Chunk& chunk) const {
  std::vector<std::int32_t> rows;
  for_entries(batches, [&](std::int32_t index, std::uint32_t) {
    if (counts[index]++ == 0) rows.push_back(index);
  });
  if (2 * rows.size() > counts.size()) {  // then empty rows cost less than a list
    rows.resize(counts.size());
    std::iota(rows.begin(), rows.end(), 0);
  } else {
    std::ranges::sort(rows);
    chunk.rows = upload(context_->device(), rows);
  }
  std::vector<std::uint32_t> offsets = {0};
  offsets.reserve(rows.size() + 1);
  for (const std::int32_t row : rows) offsets.push_back(offsets.back() + std::exchange(counts[row], offsets.back()));
  std::vector<std::uint32_t> sources(offsets.back());
  for_entries(batches, [&](std::int32_t index, std::uint32_t source) { sources[counts[index]++] = source; });
  for (const std::int32_t row : rows) counts[row] = 0;
  chunk.row_count = rows.size();
  chunk.offsets = upload(context_->device(), offsets);
  chunk.sources = upload(context_->device(), sources);
}

bool ChunkedRestriction::is_one_sum() const {
  if (chunks_.empty()) plan_chunks();
  return is_on_one_rank_ && chunks_.size() == 1 && std::cmp_equal(chunks_.front().row_count, stored_);
}

void ChunkedRestriction::sum(Cells cells, const Work& work, Reals y, bool overwrite, const Finish& finish) const {
  if (chunks_.empty()) plan_chunks();
  const SparseRows no_rows;
  const SparseRows& faces = finish.faces != nullptr ? finish.faces->rows() : no_rows;
  const Reals face_starts{finish.faces != nullptr ? finish.faces->group_starts().handle() : nullptr};
  for (const Chunk& chunk : chunks_) {
    if (cells != Cells::all && chunk.at_ghosts != (cells == Cells::at_ghosts)) continue;
    if (overwrite && chunk.row_count < y.size) {
      context_->device()->fill(y, 0);
      overwrite = false;
    }
    const Buffer& results = context_->cell_buffer(entry_count(chunk.count) * size_of(y.precision));
    work({order_, chunk.first, chunk.count}, results);
    const auto launch = [&](const auto&... of_update) {
      context_->launch_items("sum_cells", y.precision, chunk.row_count, chunk.rows, chunk.offsets, chunk.sources,
                             results, std::int32_t{overwrite}, finish.update.target(y), face_starts, faces.rows,
                             faces.offsets, faces.columns, faces.values, finish.x, finish.fixed_bits, of_update...);
    };
    std::apply(launch, update_arguments(finish.update, y.precision));
    overwrite = false;
  }
  if (overwrite) context_->device()->fill(y, 0);
}

}  // namespace infem::gpu
