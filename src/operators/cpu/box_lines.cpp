#include "operators/cpu/box_lines.hpp"

#include <utility>

namespace infem::cpu {

std::optional<BoxLines> BoxLines::of(const FieldSpace& field) {
  const Space& space = field.space();
  const Mesh& mesh = field.mesh();
  if (field.device() != cpu_device() || space.order < 1 || space.order > 2 || !mesh.spacing) return std::nullopt;
  if (mesh.box_cells[0] > mesh.cell_count()) return std::nullopt;
  const auto row_cells = static_cast<std::int32_t>(mesh.box_cells[0]);
  const std::int32_t size = space.order * row_cells + 1;
  if (space.map->owned() % size != 0 || space.map->stored() % size != 0) return std::nullopt;
  bool in_order = true;
#pragma omp parallel for schedule(static) reduction(&& : in_order) if (mesh.cell_count() > 4096)
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto dofs = space.cell_dofs[cell];
    const std::uint64_t x = mesh.cell_ids[cell] % row_cells;
    for (std::size_t node = 0; node < dofs.size(); node += space.order + 1) {
      in_order = in_order && std::cmp_equal(dofs[node] % size, x) && dofs[node + space.order] == dofs[node] + 1 &&
                 (space.order == 1 || dofs[node + 1] == dofs[node] + row_cells + 1);
    }
  }
  if (!in_order) return std::nullopt;
  BoxLines lines{row_cells, size, space.map->owned() / size, space.map->stored() / size, {}};
  lines.rows = lines.rows_of(space, *cell_domain(mesh).front());
  if (lines.rows.empty()) return std::nullopt;
  return lines;
}

std::vector<std::int32_t> BoxLines::rows_of(const Space& space, const CellSet& cells) const {
  std::vector<std::int32_t> counts(stored, 0);
  std::vector<std::int32_t> firsts;
  for (const std::int32_t cell : cells.cells) {
    const std::int32_t entry = space.cell_dofs[cell].front();
    if (++counts[entry / size] == row_cells) counts[entry / size] = 0;
    if (entry % size == 0) firsts.push_back(cell);
  }
  for (const std::int32_t left_over : counts) {
    if (left_over != 0) return {};
  }
  return firsts;
}

}  // namespace infem::cpu
