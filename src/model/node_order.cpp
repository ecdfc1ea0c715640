#include "model/node_order.hpp"

#include <algorithm>

namespace infem {

std::vector<std::int64_t> node_numbers(const Space& space, const MeshSource& /*source*/) {
  std::vector<std::uint64_t> keys = space.keys();
  keys.resize(keys.size() / space.components);
  std::vector<std::uint64_t> all = space.mesh->communicator.gather_all(keys);
  std::ranges::sort(all);
  std::vector<std::int64_t> numbers;
  for (const std::uint64_t key : keys) numbers.push_back(std::ranges::lower_bound(all, key) - all.begin());
  return numbers;
}

}  // namespace infem
