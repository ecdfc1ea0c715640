#pragma once

#include <cstddef>
#include <span>

#include "device/entry_update.hpp"
#include "device/vector.hpp"

namespace infem {

class Constraints;

/// Some of a rank's entries. On a GPU it starts at 0, since a handle there is no pointer.
struct EntryRange {
  std::size_t begin, end;

  [[nodiscard]] Reals of(Reals whole) const {
    return {static_cast<std::byte*>(whole.handle) + begin * size_of(whole.precision), end - begin, whole.precision};
  }
};

/// Entrywise work on the products of a block, done as soon as an entry is complete: on the CPU while it is in the
/// cache, and on a GPU before it is stored.
struct Sequel {
  std::span<Vector> products{};              ///< empty if there is no work
  std::span<const EntryUpdate> updates{};    ///< one for each column, or none
  const Constraints* constraints = nullptr;  ///< their entries of the products become zero before the updates

  explicit operator bool() const { return !products.empty(); }
  [[nodiscard]] EntryUpdate update(std::size_t column) const {
    return updates.empty() ? EntryUpdate{} : updates[column];
  }

  /// On part of a column on the CPU. Several threads may call it at once.
  void operator()(std::size_t column, EntryRange range) const;
  /// On all the entries, in passes of its own.
  void run() const;
};

}  // namespace infem
