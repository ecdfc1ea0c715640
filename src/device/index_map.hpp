#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/communicator.hpp"

namespace infem {

/// How the entries of a vector are spread over ranks. Each rank owns a contiguous range of global numbers and stores
/// after those its ghosts: copies of entries that other ranks own.
class IndexMap {
 public:
  /// A rank that this one exchanges with, and its range in `ghosts()` or in `shared()`.
  struct Neighbour {
    int rank, begin, count;
  };

  /// `ghosts` holds global numbers, ascending. Collective.
  IndexMap(Communicator communicator, std::int32_t owned, std::vector<std::int64_t> ghosts = {});

  [[nodiscard]] const Communicator& communicator() const { return communicator_; }
  [[nodiscard]] std::int32_t owned() const { return static_cast<std::int32_t>(starts_[rank() + 1] - first()); }
  /// Owned entries and ghosts.
  [[nodiscard]] std::int32_t stored() const { return owned() + static_cast<std::int32_t>(ghosts_.size()); }
  [[nodiscard]] std::int64_t first() const { return starts_[rank()]; }
  [[nodiscard]] std::int64_t global_size() const { return starts_.back(); }
  [[nodiscard]] std::int64_t global_number(std::int32_t local) const {
    return local < owned() ? first() + local : ghosts_[local - owned()];
  }
  [[nodiscard]] int owner(std::int64_t global) const;

  [[nodiscard]] const std::vector<std::int64_t>& ghosts() const { return ghosts_; }
  /// The owners of this rank's ghosts.
  [[nodiscard]] const std::vector<Neighbour>& owners() const { return owners_; }
  /// The owned entries that other ranks hold as ghosts, reader by reader.
  [[nodiscard]] const std::vector<std::int32_t>& shared() const { return shared_; }
  [[nodiscard]] const std::vector<Neighbour>& readers() const { return readers_; }

  /// Copies the owners' values to the ghosts of a host array of `stored()` entries. For set-up. Collective.
  template <class T>
  void update_ghosts(std::vector<T>& values) const {
    std::vector<std::vector<T>> outgoing(communicator_.size());
    for (const Neighbour& reader : readers_) {
      for (int i = 0; i < reader.count; ++i) outgoing[reader.rank].push_back(values[shared_[reader.begin + i]]);
    }
    const auto incoming = communicator_.exchange(outgoing);
    for (const Neighbour& owner : owners_) {
      for (int i = 0; i < owner.count; ++i) values[owned() + owner.begin + i] = incoming[owner.rank][i];
    }
  }

  /// Makes every copy of an entry `merge` of all its copies. For set-up. Collective.
  template <class T, class Merge>
  void merge_copies(std::vector<T>& values, Merge merge) const {
    std::vector<std::vector<T>> outgoing(communicator_.size());
    for (const Neighbour& owner : owners_) {
      const auto begin = values.begin() + owned() + owner.begin;
      outgoing[owner.rank].assign(begin, begin + owner.count);
    }
    const auto incoming = communicator_.exchange(outgoing);
    for (const Neighbour& reader : readers_) {
      for (int i = 0; i < reader.count; ++i) {
        T& value = values[shared_[reader.begin + i]];
        value = merge(value, incoming[reader.rank][i]);
      }
    }
    update_ghosts(values);
  }

 private:
  [[nodiscard]] int rank() const { return communicator_.rank(); }

  Communicator communicator_;
  std::vector<std::int64_t> starts_;  // [ranks + 1]
  std::vector<std::int64_t> ghosts_;
  std::vector<std::int32_t> shared_;
  std::vector<Neighbour> owners_, readers_;
};

}  // namespace infem
