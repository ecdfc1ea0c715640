#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace infem {

/// A group of ranks. Copies share it. Every method but the accessors is collective.
class Communicator {
 public:
  /// Borrows `handle`, which must outlive every copy.
  explicit Communicator(MPI_Comm handle);
  static Communicator world() { return Communicator(MPI_COMM_WORLD); }
  static Communicator self() { return Communicator(MPI_COMM_SELF); }

  [[nodiscard]] MPI_Comm handle() const { return *handle_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// The ranks that share this one's memory.
  [[nodiscard]] Communicator node() const;
  /// The same ranks, whose messages cannot be mistaken for this one's.
  [[nodiscard]] Communicator duplicate() const;

  void barrier() const;
  /// A barrier that gives up after `seconds`. After that the group is of no further use.
  [[nodiscard]] bool all_arrive_within(double seconds) const;
  void sum_in_place(std::span<double> values) const;
  void min_in_place(std::span<std::int64_t> values) const;
  [[nodiscard]] double sum(double value) const;
  [[nodiscard]] std::int64_t sum(std::int64_t value) const;
  [[nodiscard]] double max(double value) const;
  [[nodiscard]] double min(double value) const { return -max(-value); }
  [[nodiscard]] bool any(bool value) const { return sum(std::int64_t{value}) > 0; }

  /// Every rank's values, joined in the order of the ranks.
  template <class T>
  [[nodiscard]] std::vector<T> gather_all(const std::vector<T>& values) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> all;
    gather_items(values.data(), values.size(), sizeof(T), [&](std::size_t count) {
      all.resize(count);
      return all.data();
    });
    return all;
  }

  /// Sends `outgoing[r]` to rank r and returns what each rank sent here. For set-up, not for inner loops.
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> exchange(const std::vector<std::vector<T>>& outgoing) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<std::span<const std::byte>> bytes;
    bytes.reserve(outgoing.size());
    for (const auto& values : outgoing) bytes.push_back(std::as_bytes(std::span(values)));
    std::vector<std::vector<T>> incoming(outgoing.size());
    exchange_items(bytes, sizeof(T), [&](int rank, std::size_t count) {
      incoming[rank].resize(count);
      return incoming[rank].data();
    });
    return incoming;
  }

  /// Runs `work`, which must make no collective call. If it throws on some ranks, the error of the lowest such rank is
  /// thrown on all.
  void agree_on_errors(const std::function<void()>& work) const;

 private:
  void gather_items(const void* items, std::size_t count, std::size_t item_size,
                    const std::function<void*(std::size_t)>& allocate) const;
  void exchange_items(std::span<const std::span<const std::byte>> outgoing, std::size_t item_size,
                      const std::function<void*(int, std::size_t)>& allocate) const;

  std::shared_ptr<const MPI_Comm> handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace infem
