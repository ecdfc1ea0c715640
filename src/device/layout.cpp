#include "device/layout.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/traffic.hpp"

namespace infem {
namespace {

SparseRows sum_of_copies(const std::shared_ptr<Device>& device, const std::vector<std::int32_t>& shared) {
  std::vector<std::int32_t> columns(shared.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::stable_sort(columns, {}, [&](std::int32_t copy) { return shared[copy]; });
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> offsets;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (!rows.empty() && rows.back() == shared[columns[i]]) continue;
    rows.push_back(shared[columns[i]]);
    offsets.push_back(static_cast<std::int32_t>(i));
  }
  offsets.push_back(static_cast<std::int32_t>(columns.size()));
  return {rows.size(), columns.size(), upload(device, rows), upload(device, offsets), upload(device, columns), {}};
}

}  // namespace

Layout::Layout(std::shared_ptr<Device> device, std::shared_ptr<const IndexMap> map)
    : device_(std::move(device)),
      map_(std::move(map)),
      shared_indices_(upload(device_, map_->shared())),
      shared_values_(device_, map_->shared().size() * sizeof(double)),
      sum_of_copies_(sum_of_copies(device_, map_->shared())),
      column_(std::max(map_->shared().size(), map_->ghosts().size()) * sizeof(double)) {}

template <class Download>
void Layout::post(std::span<const Reals> columns, const Neighbours& senders, const Neighbours& receivers,
                  const Download& download) const {
  if (column_.empty()) return;
  constexpr int tag = 7102;
  const Precision precision = columns.front().precision;
  MPI_Datatype type = precision == Precision::float32 ? MPI_FLOAT : MPI_DOUBLE;
  const std::size_t size = size_of(precision);
  width_ = columns.size();
  outgoing_.resize(std::max(outgoing_.size(), width_ * column_.size()));
  incoming_.resize(outgoing_.size());
  for (std::size_t column = 0; column < width_ && !receivers.empty(); ++column) {
    download(columns[column]);
    for (const auto& [rank, begin, count] : receivers) {
      std::copy_n(&column_[begin * size], count * size, &outgoing_[(begin * width_ + column * count) * size]);
    }
  }
  const int width = static_cast<int>(width_);
  MPI_Comm ranks = communicator().handle();
  for (const auto& [rank, begin, count] : senders) {
    MPI_Irecv(&incoming_[begin * width_ * size], count * width, type, rank, tag, ranks, &requests_.emplace_back());
  }
  for (const auto& [rank, begin, count] : receivers) {
    count_message(count * width_ * size);
    MPI_Isend(&outgoing_[begin * width_ * size], count * width, type, rank, tag, ranks, &requests_.emplace_back());
  }
}

void Layout::unpack(std::size_t column, const Neighbours& senders, Precision precision) const {
  if (!requests_.empty()) {
    ++traffic().exchanges;
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }
  const std::size_t size = size_of(precision);
  for (const auto& [rank, begin, count] : senders) {
    std::copy_n(&incoming_[(begin * width_ + column * count) * size], count * size, &column_[begin * size]);
  }
}

void Layout::begin_update(std::span<const Reals> columns) const {
  post(columns, map_->owners(), map_->readers(), [&](Reals x) {
    const std::size_t count = map_->shared().size();
    device_->gather({shared_values_.handle(), count, x.precision}, x, shared_indices_);
    device_->download(shared_values_.handle(), 0, count * size_of(x.precision), column_.data());
  });
}

void Layout::end_update(std::size_t column, Reals target, std::size_t offset) const {
  unpack(column, map_->owners(), target.precision);
  if (map_->ghosts().empty()) return;
  const std::size_t size = size_of(target.precision);
  device_->upload(column_.data(), target.handle, offset * size, map_->ghosts().size() * size);
}

void Layout::begin_sum(std::span<const Reals> columns) const {
  post(columns, map_->readers(), map_->owners(), [&](Reals y) {
    const std::size_t size = size_of(y.precision);
    device_->download(y.handle, map_->owned() * size, map_->ghosts().size() * size, column_.data());
  });
}

void Layout::end_sum(std::size_t column, Reals y) const {
  unpack(column, map_->readers(), y.precision);
  const std::size_t count = map_->shared().size();
  if (count == 0) return;
  device_->upload(column_.data(), shared_values_.handle(), 0, count * size_of(y.precision));
  device_->multiply_sparse(y, 1, sum_of_copies_, {shared_values_.handle(), count, y.precision}, 1);
}

}  // namespace infem
