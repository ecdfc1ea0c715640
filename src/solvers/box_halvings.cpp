#include "solvers/box_halvings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

namespace infem {
namespace {

using NodePlace = std::array<std::int64_t, 3>;
/// Of each owned row; empty if it is fixed.
using NodePlaces = std::vector<std::optional<NodePlace>>;

NodePlaces places_of_rows(const Space& space, const std::vector<std::uint8_t>& fixed) {
  NodePlaces places(space.map->owned());
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    auto corner = space.element(cell).nodes().begin();
    for (const std::int32_t row : space.cell_dofs[cell]) {
      NodePlace place = space.mesh->box_position(cell);
      for (int axis = 0; axis < 3; ++axis) place[axis] += std::lround((*corner)[axis]);
      ++corner;
      if (row < space.map->owned() && fixed[row] == 0) places[row] = place;
    }
  }
  return places;
}

/// The free nodes of a halved box, x fastest. Every rank lists them all, which is some 16 for each rank.
class CoarseNodes {
 public:
  CoarseNodes(const Box& box, const NodePlaces& fine, const Communicator& ranks)
      : along_x_(box.cells[0] + 1), along_y_(box.cells[1] + 1) {
    for (const auto& place : fine) {
      if (place && std::ranges::all_of(*place, [](std::int64_t step) { return step % 2 == 0; })) {
        keys_.push_back(key_of({(*place)[0] / 2, (*place)[1] / 2, (*place)[2] / 2}));
      }
    }
    keys_ = ranks.gather_all(keys_);
    std::ranges::sort(keys_);
    const std::int64_t lines = along_y_ * (box.dimension == 3 ? box.cells[2] + 1 : 1);
    first_ = count_before(lines * ranks.rank() / ranks.size() * along_x_);
    end_ = count_before(lines * (ranks.rank() + 1) / ranks.size() * along_x_);
  }

  [[nodiscard]] bool empty() const { return keys_.empty(); }

  [[nodiscard]] NodePlaces owned_places() const {
    NodePlaces places;
    for (const std::int64_t key : std::span(keys_).subspan(first_, end_ - first_)) {
      places.emplace_back(NodePlace{key % along_x_, key / along_x_ % along_y_, key / along_x_ / along_y_});
    }
    return places;
  }

  [[nodiscard]] HostMatrix interpolation(const NodePlaces& fine, const Communicator& ranks) const {
    HostMatrix matrix;
    for (const auto& place : fine) {
      if (place) add_parents(*place, matrix);
      matrix.end_row();
    }
    const auto is_owned = [&](std::int64_t number) { return number >= first_ && number < end_; };
    std::vector<std::int64_t> ghosts(matrix.columns.begin(), matrix.columns.end());
    std::erase_if(ghosts, is_owned);
    std::ranges::sort(ghosts);
    ghosts.erase(std::ranges::unique(ghosts).begin(), ghosts.end());
    const std::int32_t owned = end_ - first_;
    for (std::int32_t& column : matrix.columns) {
      const auto ghost = static_cast<std::int32_t>(std::ranges::lower_bound(ghosts, column) - ghosts.begin());
      column = is_owned(column) ? column - first_ : owned + ghost;
    }
    matrix.column_map = std::make_shared<IndexMap>(ranks, owned, std::move(ghosts));
    return matrix;
  }

 private:
  [[nodiscard]] std::int64_t key_of(const NodePlace& place) const {
    return place[0] + along_x_ * (place[1] + along_y_ * place[2]);
  }
  [[nodiscard]] std::int32_t count_before(std::int64_t key) const {
    return static_cast<std::int32_t>(std::ranges::lower_bound(keys_, key) - keys_.begin());
  }

  /// By their global numbers.
  void add_parents(const NodePlace& place, HostMatrix& matrix) const {
    const auto [x, y, z] = place;
    const double weight = std::exp2(-static_cast<double>(x % 2 + y % 2 + z % 2));
    for (std::int64_t k = z / 2; k <= (z + 1) / 2; ++k) {
      for (std::int64_t j = y / 2; j <= (y + 1) / 2; ++j) {
        for (std::int64_t i = x / 2; i <= (x + 1) / 2; ++i) {
          const std::int64_t key = key_of({i, j, k});
          if (std::ranges::binary_search(keys_, key)) matrix.add(count_before(key), weight);
        }
      }
    }
  }

  std::int64_t along_x_, along_y_;
  std::vector<std::int64_t> keys_;
  std::int32_t first_ = 0, end_ = 0;  // of this rank's numbers
};

}  // namespace

std::vector<HostMatrix> box_halvings(const Space& space, const std::vector<std::uint8_t>& fixed,
                                     std::int64_t coarsest_size) {
  const Mesh& mesh = *space.mesh;
  std::vector<HostMatrix> interpolations;
  std::optional<Box> box = halved({.dimension = mesh.dimension, .cells = mesh.box_cells}, 1);
  if (!box) return interpolations;
  NodePlaces places = places_of_rows(space, fixed);
  for (std::int64_t size = space.map->global_size(); box && size > coarsest_size; box = halved(*box, 1)) {
    const CoarseNodes coarse(*box, places, mesh.communicator);
    if (coarse.empty()) break;
    size = interpolations.emplace_back(coarse.interpolation(places, mesh.communicator)).column_map->global_size();
    places = coarse.owned_places();
  }
  return interpolations;
}

}  // namespace infem
