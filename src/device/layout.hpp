#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"
#include "device/index_map.hpp"

namespace infem {

/// An index map on a device: what vectors of one kind share, and the halo exchange between their ranks.
/// Only shared values cross to the host and the network.
class Layout {
 public:
  Layout(std::shared_ptr<Device> device, std::shared_ptr<const IndexMap> map);

  [[nodiscard]] const std::shared_ptr<Device>& device() const { return device_; }
  [[nodiscard]] const IndexMap& map() const { return *map_; }
  [[nodiscard]] const std::shared_ptr<const IndexMap>& shared_map() const { return map_; }
  [[nodiscard]] const Communicator& communicator() const { return map_->communicator(); }

  /// Starts sending the shared entries of each column to their readers, in one message for each. Work queued before
  /// `end_update` overlaps with the messages. A layout has one exchange in flight at a time. Collective.
  void begin_update(std::span<const Reals> columns) const;
  /// Writes the ghosts of a column into `target`, from entry `offset` on.
  void end_update(std::size_t column, Reals target, std::size_t offset) const;

  /// Starts sending the ghosts of each column to their owners. Collective.
  void begin_sum(std::span<const Reals> columns) const;
  /// Adds what arrived for a column to the owned entries of `y`, in the order of the ranks.
  void end_sum(std::size_t column, Reals y) const;

 private:
  using Neighbours = std::vector<IndexMap::Neighbour>;

  /// `download` puts the values of a column for all `receivers` in `column_`.
  template <class Download>
  void post(std::span<const Reals> columns, const Neighbours& senders, const Neighbours& receivers,
            const Download& download) const;
  /// Waits for the messages, and puts the values of a column from all `senders` in `column_`.
  void unpack(std::size_t column, const Neighbours& senders, Precision precision) const;

  std::shared_ptr<Device> device_;
  std::shared_ptr<const IndexMap> map_;
  Buffer shared_indices_;
  Buffer shared_values_;
  SparseRows sum_of_copies_;  // from the shared values, reader by reader, to the owned entries
  mutable std::vector<std::byte> column_;
  mutable std::vector<std::byte> outgoing_, incoming_;  // [neighbour][column][entry]
  mutable std::size_t width_ = 1;
  mutable std::vector<MPI_Request> requests_;
};

}  // namespace infem
