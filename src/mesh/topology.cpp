#include "mesh/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/random.hpp"
#include "infem/errors.hpp"

namespace infem {

std::vector<std::int64_t> first_numbers(const Communicator& communicator, std::int32_t owned) {
  std::vector<std::int64_t> starts = {0};
  for (const std::int32_t count : communicator.gather_all(std::vector{owned})) starts.push_back(starts.back() + count);
  return starts;
}

std::vector<std::uint64_t> entry_keys(const Mesh& mesh, const IndexMap& map, const CellTable& cell_dofs) {
  std::vector<std::uint64_t> keys(map.stored(), std::numeric_limits<std::uint64_t>::max());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::uint64_t of_cell = random_key(0, mesh.cell_ids[cell]);
    std::uint64_t entry = 0;
    for (const std::int32_t dof : cell_dofs[cell]) keys[dof] = std::min(keys[dof], random_key(of_cell, entry++));
  }
  map.merge_copies(keys, std::ranges::min);
  keys.resize(map.owned());
  return keys;
}

void require_countable(const Mesh& mesh, int order, int components) {
  double entries = 0;
  for (const CellBlock& block : mesh.blocks) entries += 1.0 * block.count * Element::of(block.shape, order).size();
  if (mesh.communicator.max(entries * components) > std::numeric_limits<std::int32_t>::max()) {
    throw ResourceError("one rank's cells would hold more than 2^31 entries of a field; use more ranks");
  }
}

void require_cell_for_each_rank(std::int64_t cells, int ranks) {
  if (cells >= ranks) return;
  throw InputError(
      fmt::format("the mesh has {} cell{}, too few for {} ranks; use fewer ranks or a finer mesh. What counts is its "
                  "coarsest level, before mesh.refine and after any coarsen, and a box before it is cut into simplices",
                  cells, cells == 1 ? "" : "s", ranks));
}

void require_room_on_a_rank(double cells) {
  if (cells > max_cells_on_a_rank)
    throw ResourceError("one rank would hold more than 134 million cells; use more ranks");
}

}  // namespace infem
