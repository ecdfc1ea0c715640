#pragma once

#include <cstddef>
#include <memory>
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

  /// Starts sending the shared entries of `x` to their readers. Work queued before `end_update` overlaps with the
  /// messages. A layout has one exchange in flight at a time. Collective.
  void begin_update(Reals x) const;
  /// Writes the ghosts into `target`, from entry `offset` on.
  void end_update(Reals target, std::size_t offset) const;

  /// Starts sending the ghosts of `y` to their owners. Collective.
  void begin_sum(Reals y) const;
  /// Adds what arrived to the owned entries of `y`, in the order of the ranks.
  void end_sum(Reals y) const;

 private:
  void post(const std::vector<IndexMap::Neighbour>& senders, const std::vector<IndexMap::Neighbour>& receivers,
            Precision precision) const;
  void wait() const;

  std::shared_ptr<Device> device_;
  std::shared_ptr<const IndexMap> map_;
  Buffer shared_indices_;
  Buffer shared_values_;
  SparseRows sum_of_copies_;  // from the shared values, reader by reader, to the owned entries
  mutable std::vector<std::byte> outgoing_, incoming_;
  mutable std::vector<MPI_Request> requests_;
};

}  // namespace infem
