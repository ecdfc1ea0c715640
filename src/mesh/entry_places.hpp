#pragma once

#include <cstdint>
#include <vector>

#include "mesh/files/cell_shape.hpp"
#include "mesh/space.hpp"

namespace infem {

struct EntryPlace {
  std::int32_t cell;
  std::int16_t component, node;
};

/// Each stored entry of `space` in the last cell that holds it. Work that goes by these visits an entry once, so it
/// needs no colours and no result depends on the threads.
std::vector<EntryPlace> entry_places(const Space& space);

/// Below this many entries, waking the other threads costs more than it saves.
constexpr std::size_t entries_worth_threads = 4096;

/// Where the nodes of a space are, in the user's coordinates. Threads may share it.
class NodePositions {
 public:
  explicit NodePositions(const Space& space);

  [[nodiscard]] Point operator()(const EntryPlace& place) const {
    return mesh_->point(place.cell, shape_values_[static_cast<std::size_t>(mesh_->shape(place.cell))][place.node]);
  }

 private:
  std::shared_ptr<const Mesh> mesh_;
  std::array<std::vector<std::vector<double>>, mesh_files::shape_count> shape_values_;  // [shape][node]
};

}  // namespace infem
