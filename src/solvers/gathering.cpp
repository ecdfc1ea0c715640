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

void GatheredOperator::apply(const Vector& x, Vector& y) const {
  const Communicator& ranks = x.layout()->communicator();
  Device& device = x.device();
  const std::size_t size = size_of(x.precision()), owned = x.owned().size;
  std::vector<std::byte> values(x.global_size() * size);
  if (owned > 0) device.download(x.owned().handle, 0, owned * size, &values[offsets_[ranks.rank()] * size]);
  count_collective(ranks, values.size());
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, values.data(), counts_.data(), offsets_.data(),
                 x.precision() == Precision::float32 ? MPI_FLOAT : MPI_DOUBLE, ranks.handle());
  if (owned == 0) return;
  const Vector whole_x = Vector::uninitialized(whole_layout_, x.precision());
  Vector whole_y = Vector::uninitialized(whole_layout_, y.precision());
  device.upload(values.data(), whole_x.owned().handle, 0, values.size());
  whole_->apply(whole_x, whole_y);
  device.gather(y.owned(), whole_y.owned(), owned_entries_);
}

}  // namespace infem
