#include "device/index_map.hpp"

#include <algorithm>
#include <cassert>
#include <numeric>
#include <utility>

namespace infem {

IndexMap::IndexMap(Communicator communicator, std::int32_t owned, std::vector<std::int64_t> ghosts)
    : communicator_(std::move(communicator)), starts_(communicator_.size() + 1, 0), ghosts_(std::move(ghosts)) {
  assert(std::ranges::is_sorted(ghosts_));
  const auto sizes = communicator_.gather_all(std::vector<std::int64_t>{owned});
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);

  std::vector<std::vector<std::int32_t>> wanted(communicator_.size());
  for (std::size_t i = 0; i < ghosts_.size(); ++i) {
    const int rank = owner(ghosts_[i]);
    if (wanted[rank].empty()) owners_.push_back({rank, static_cast<int>(i), 0});
    ++owners_.back().count;
    wanted[rank].push_back(static_cast<std::int32_t>(ghosts_[i] - starts_[rank]));
  }
  const auto asked = communicator_.exchange(wanted);
  for (int rank = 0; rank < communicator_.size(); ++rank) {
    if (asked[rank].empty()) continue;
    readers_.push_back({rank, static_cast<int>(shared_.size()), static_cast<int>(asked[rank].size())});
    shared_.insert(shared_.end(), asked[rank].begin(), asked[rank].end());
  }
}

int IndexMap::owner(std::int64_t global) const {
  return static_cast<int>(std::ranges::upper_bound(starts_, global) - starts_.begin()) - 1;
}

}  // namespace infem
