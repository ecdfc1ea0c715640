#include "model/mesh_size.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/mesh.hpp"

namespace infem {

std::vector<MeshSize> mesh_sizes(const Box& box, int ranks) {
  const double smallest_root = std::max(27, 16 * ranks);
  std::vector<MeshSize> levels;
  for (auto cells = box.cells;;) {
    MeshSize& level = levels.emplace_back(MeshSize{.dimension = box.dimension, .cells = 1});
    level.nodes.fill(1);
    level.cells_in_rows = 1 - static_cast<double>(cells[0] % batch_size) / static_cast<double>(cells[0]);
    bool even = true;
    for (int axis = 0; axis < box.dimension; ++axis) {
      const auto count = static_cast<double>(cells[axis]);
      level.cells *= count;
      level.length = std::max(level.length, count);
      for (int order = 1; order < std::ssize(level.nodes); ++order) level.nodes[order] *= count * order + 1;
      even = even && cells[axis] % 2 == 0;
      cells[axis] /= 2;
    }
    if (!even || std::ldexp(level.cells, -box.dimension) < smallest_root) return levels;
  }
}

Box sample_of(const Box& box) {
  constexpr std::int64_t finest = 1 << 24;  // smaller cells could vanish in the rounding of their corners
  Box sample = box;
  for (int axis = 0; axis < box.dimension; ++axis) {
    const std::int64_t cells = std::min(box.cells[axis], finest);
    const double spacing = (box.upper[axis] - box.lower[axis]) / static_cast<double>(cells);
    sample.cells[axis] = std::min<std::int64_t>(cells, 2);
    const std::int64_t first = (cells - sample.cells[axis]) / 2;
    sample.lower[axis] += spacing * static_cast<double>(first);
    sample.upper[axis] = sample.lower[axis] + spacing * static_cast<double>(sample.cells[axis]);
  }
  return sample;
}

}  // namespace infem
