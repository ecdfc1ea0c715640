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
      outgoing_(std::max(map_->shared().size(), map_->ghosts().size()) * sizeof(double)),
      incoming_(outgoing_.size()) {}

void Layout::begin_update(Reals x) const {
  if (const std::size_t count = map_->shared().size(); count > 0) {
    device_->gather({shared_values_.handle(), count, x.precision}, x, shared_indices_);
    device_->download(shared_values_.handle(), 0, count * size_of(x.precision), outgoing_.data());
  }
  post(map_->owners(), map_->readers(), x.precision);
}

void Layout::end_update(Reals target, std::size_t offset) const {
  wait();
  if (map_->ghosts().empty()) return;
  const std::size_t size = size_of(target.precision);
  device_->upload(incoming_.data(), target.handle, offset * size, map_->ghosts().size() * size);
}

void Layout::begin_sum(Reals y) const {
  if (const std::size_t count = map_->ghosts().size(); count > 0) {
    const std::size_t size = size_of(y.precision);
    device_->download(y.handle, map_->owned() * size, count * size, outgoing_.data());
  }
  post(map_->readers(), map_->owners(), y.precision);
}

void Layout::end_sum(Reals y) const {
  wait();
  const std::size_t count = map_->shared().size();
  if (count == 0) return;
  device_->upload(incoming_.data(), shared_values_.handle(), 0, count * size_of(y.precision));
  device_->multiply_sparse(y, 1, sum_of_copies_, {shared_values_.handle(), count, y.precision}, 1);
}

void Layout::post(const std::vector<IndexMap::Neighbour>& senders, const std::vector<IndexMap::Neighbour>& receivers,
                  Precision precision) const {
  constexpr int tag = 7102;
  MPI_Datatype type = precision == Precision::float32 ? MPI_FLOAT : MPI_DOUBLE;
  const std::size_t size = size_of(precision);
  for (const auto& [rank, begin, count] : senders) {
    MPI_Irecv(&incoming_[begin * size], count, type, rank, tag, communicator().handle(), &requests_.emplace_back());
  }
  for (const auto& [rank, begin, count] : receivers) {
    count_message(count * size);
    MPI_Isend(&outgoing_[begin * size], count, type, rank, tag, communicator().handle(), &requests_.emplace_back());
  }
}

void Layout::wait() const {
  if (requests_.empty()) return;
  ++traffic().exchanges;
  MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  requests_.clear();
}

}  // namespace infem
