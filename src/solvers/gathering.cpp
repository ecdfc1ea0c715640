#include "solvers/gathering.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/traffic.hpp"

namespace infem {

bool is_worth_gathering(const HostMatrix& matrix) {
  // An entry costs about 2 ns a cycle. The exchanges of a level cost 10 µs on a few ranks, and 100 µs on many.
  constexpr std::int64_t entries_a_rank = 2'500, most_entries = 50'000;
  const Communicator& ranks = matrix.column_map->communicator();
  return ranks.size() > 1 &&
         ranks.sum(std::int64_t{matrix.offsets.back()}) <= std::min(entries_a_rank * ranks.size(), most_entries);
}

HostMatrix gathered(const HostMatrix& matrix) {
  struct Entry {
    std::int64_t column;
    double value;
  };
  constexpr std::int64_t end_of_row = -1;
  const IndexMap& map = *matrix.column_map;
  std::vector<Entry> entries;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      entries.push_back({map.global_number(matrix.columns[k]), matrix.values[k]});
    }
    entries.push_back({end_of_row, 0});
  }
  HostMatrix whole;
  whole.column_map = std::make_shared<IndexMap>(Communicator::self(), static_cast<std::int32_t>(map.global_size()));
  for (const auto& [column, value] : map.communicator().gather_all(entries)) {
    if (column == end_of_row) {
      whole.end_row();
    } else {
      whole.add(static_cast<std::int32_t>(column), value);
    }
  }
  return whole;
}

GatheredOperator::GatheredOperator(std::shared_ptr<const Operator> whole, std::shared_ptr<const Layout> whole_layout,
                                   const IndexMap& spread)
    : whole_(std::move(whole)),
      whole_layout_(std::move(whole_layout)),
      counts_(spread.communicator().gather_all(std::vector<int>{spread.owned()})),
      offsets_(counts_.size()) {
  std::exclusive_scan(counts_.begin(), counts_.end(), offsets_.begin(), 0);
  std::vector<std::int32_t> owned(spread.owned());
  std::iota(owned.begin(), owned.end(), static_cast<std::int32_t>(spread.first()));
  owned_entries_ = upload(whole_layout_->device(), owned);
}

void GatheredOperator::apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const {
  const Communicator& ranks = xs.front().layout()->communicator();
  Device& device = xs.front().device();
  const Precision precision = xs.front().precision();
  const std::size_t width = xs.size(), size = size_of(precision), owned = xs.front().owned().size;
  std::vector<std::byte> whole(xs.front().global_size() * size), all(width * whole.size());  // [rank][column][entry]
  const auto part = [&](int rank, std::size_t column) {
    return all.data() + (offsets_[rank] * width + column * counts_[rank]) * size;
  };
  for (std::size_t column = 0; column < width && owned > 0; ++column) {
    device.download(xs[column].owned().handle, 0, owned * size, part(ranks.rank(), column));
  }
  std::vector<int> counts = counts_, offsets = offsets_;
  for (int& count : counts) count *= static_cast<int>(width);
  for (int& offset : offsets) offset *= static_cast<int>(width);
  count_collective(ranks, all.size());
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all.data(), counts.data(), offsets.data(),
                 precision == Precision::float32 ? MPI_FLOAT : MPI_DOUBLE, ranks.handle());
  if (owned == 0) return;

  const std::vector<Vector> whole_xs = uninitialized_block(width, whole_layout_, precision);
  std::vector<Vector> whole_ys = uninitialized_block(width, whole_layout_, ys.front().precision());
  for (std::size_t column = 0; column < width; ++column) {
    for (int rank = 0; rank < ranks.size(); ++rank) {
      std::copy_n(part(rank, column), counts_[rank] * size, whole.data() + offsets_[rank] * size);
    }
    device.upload(whole.data(), whole_xs[column].owned().handle, 0, whole.size());
  }
  whole_->apply_block(whole_xs, whole_ys, {});
  for (std::size_t column = 0; column < width; ++column)
    device.gather(ys[column].owned(), whole_ys[column].owned(), owned_entries_);
  sequel.run();
}

}  // namespace infem
