#include "mesh/topology.hpp"

#include <fmt/format.h>

#include "infem/errors.hpp"

namespace infem {

std::vector<std::int64_t> first_numbers(const Communicator& communicator, std::int32_t owned) {
  std::vector<std::int64_t> starts = {0};
  for (const std::int32_t count : communicator.gather_all(std::vector{owned})) starts.push_back(starts.back() + count);
  return starts;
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
