#include "base/communicator.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>

#include "base/outcome.hpp"
#include "base/traffic.hpp"

namespace infem {
namespace {

/// Counting in items and not in bytes keeps large messages within MPI's int.
class ItemType {
 public:
  explicit ItemType(std::size_t size) {
    MPI_Type_contiguous(static_cast<int>(size), MPI_BYTE, &type_);
    MPI_Type_commit(&type_);
  }
  ItemType(const ItemType&) = delete;
  ItemType& operator=(const ItemType&) = delete;
  ~ItemType() { MPI_Type_free(&type_); }
  [[nodiscard]] MPI_Datatype get() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

void free_communicator(MPI_Comm* handle) {
  const std::unique_ptr<MPI_Comm> owned(handle);
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Comm_free(handle);
}

template <class T>
void reduce(const Communicator& ranks, std::span<T> values, MPI_Op operation) {
  static_assert(std::is_same_v<T, double> || std::is_same_v<T, std::int64_t>);
  if (ranks.size() == 1 || values.empty()) return;
  ++traffic().reductions;
  traffic().collective_bytes += static_cast<std::int64_t>(values.size_bytes());
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()),
                std::is_same_v<T, double> ? MPI_DOUBLE : MPI_INT64_T, operation, ranks.handle());
}

}  // namespace

Communicator::Communicator(MPI_Comm handle) : handle_(std::make_shared<MPI_Comm>(handle)) {
  MPI_Comm_rank(handle, &rank_);
  MPI_Comm_size(handle, &size_);
}

Communicator Communicator::node() const {
  if (size_ == 1) return *this;
  MPI_Comm split = MPI_COMM_NULL;
  MPI_Comm_split_type(handle(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &split);
  Communicator result(split);
  result.handle_ = std::shared_ptr<MPI_Comm>(new MPI_Comm(split), free_communicator);
  return result;
}

Communicator Communicator::duplicate() const {
  Communicator result = *this;
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(handle(), &copy);
  result.handle_ = std::shared_ptr<MPI_Comm>(new MPI_Comm(copy), free_communicator);
  return result;
}

void Communicator::barrier() const {
  if (size_ == 1) return;
  count_collective(*this, 0);
  MPI_Barrier(handle());
}

bool Communicator::all_arrive_within(double seconds) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(handle(), &request);
  int arrived = 0;
  for (const double start = MPI_Wtime(); arrived == 0 && MPI_Wtime() - start < seconds;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
  }
  return arrived != 0;
}

void Communicator::sum_in_place(std::span<double> values) const { reduce(*this, values, MPI_SUM); }

void Communicator::min_in_place(std::span<std::int64_t> values) const { reduce(*this, values, MPI_MIN); }

double Communicator::sum(double value) const {
  sum_in_place({&value, 1});
  return value;
}

std::int64_t Communicator::sum(std::int64_t value) const {
  reduce(*this, std::span(&value, 1), MPI_SUM);
  return value;
}

double Communicator::max(double value) const {
  reduce(*this, std::span(&value, 1), MPI_MAX);
  return value;
}

void Communicator::gather_items(const void* items, std::size_t count, std::size_t item_size,
                                const std::function<void*(std::size_t)>& allocate) const {
  if (size_ == 1) {
    std::copy_n(static_cast<const std::byte*>(items), count * item_size, static_cast<std::byte*>(allocate(count)));
    return;
  }
  const int own = static_cast<int>(count);
  std::vector<int> counts(size_);
  count_collective(*this, size_ * sizeof(int));
  MPI_Allgather(&own, 1, MPI_INT, counts.data(), 1, MPI_INT, handle());
  std::vector<int> offsets(size_ + 1, 0);
  std::partial_sum(counts.begin(), counts.end(), offsets.begin() + 1);
  void* all = allocate(offsets.back());
  if (offsets.back() == 0) return;
  const ItemType type(item_size);
  count_collective(*this, offsets.back() * item_size);
  MPI_Allgatherv(items, own, type.get(), all, counts.data(), offsets.data(), type.get(), handle());
}

void Communicator::exchange_items(std::span<const std::span<const std::byte>> outgoing, std::size_t item_size,
                                  const std::function<void*(int, std::size_t)>& allocate) const {
  if (size_ == 1) {
    std::ranges::copy(outgoing[0], static_cast<std::byte*>(allocate(0, outgoing[0].size() / item_size)));
    return;
  }
  constexpr int tag = 7101;
  std::vector<int> sent(size_);
  std::vector<int> received(size_);
  for (int rank = 0; rank < size_; ++rank) sent[rank] = static_cast<int>(outgoing[rank].size() / item_size);
  count_collective(*this, size_ * sizeof(int));
  MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, handle());
  const ItemType type(item_size);
  std::vector<MPI_Request> requests;
  for (int rank = 0; rank < size_; ++rank) {
    if (received[rank] > 0) {
      MPI_Irecv(allocate(rank, received[rank]), received[rank], type.get(), rank, tag, handle(),
                &requests.emplace_back());
    }
    if (sent[rank] > 0) {
      if (rank != rank_) count_message(outgoing[rank].size());
      MPI_Isend(outgoing[rank].data(), sent[rank], type.get(), rank, tag, handle(), &requests.emplace_back());
    }
  }
  if (!requests.empty()) ++traffic().exchanges;
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void Communicator::agree_on_errors(const std::function<void()>& work) const {
  const std::exception_ptr own = error_of(work);
  throw_first_error(*this, static_cast<int>(min(own ? rank_ : size_)), own);
}

}  // namespace infem
