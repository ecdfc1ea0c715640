#include "mesh/files/vtk_cells.hpp"

#include <fmt/format.h>

#include "mesh/files/numbers.hpp"

namespace infem::mesh_files {

void add_vtk_cells(const SourceFile& file, VtkCells cells, RawMesh& mesh) {
  constexpr int poly_vertex = 2, lagrange_hexahedron = 72;
  if (cells.ends.size() != cells.types.size()) {
    file.fail(fmt::format("there are {} cells but {} cell types", cells.ends.size(), cells.types.size()));
  }
  std::size_t begin = 0;
  for (std::size_t cell = 0; cell < cells.ends.size(); ++cell) {
    const double end = cells.ends[cell];
    if (!is_index(end, static_cast<double>(cells.connectivity.size() + 1)) || end <= static_cast<double>(begin)) {
      file.fail(fmt::format("cell {} runs from offset {} to {} in a connectivity of {} entries", cell, begin, end,
                            cells.connectivity.size()));
    }
    std::span<double> nodes = std::span(cells.connectivity).subspan(begin, static_cast<std::size_t>(end) - begin);
    begin += nodes.size();
    const int code = is_index(cells.types[cell], 256) ? static_cast<int>(cells.types[cell]) : -1;
    const ElementType* type = code == poly_vertex ? line_type(1) : vtk_type(code, nodes.size());
    if (type == nullptr) file.fail(fmt::format("cell {}: {}", cell, refuse_vtk_type(code, nodes.size())));
    if (code == lagrange_hexahedron && cells.old_hexahedra) {
      const int per_edge = type->order - 1;
      const std::span<double> edges = nodes.subspan(8 + 10 * per_edge);
      std::ranges::swap_ranges(edges.first(per_edge), edges.subspan(per_edge));
    }
    add_element(file, mesh, *type, nodes.first(type->node_count));
  }
  if (begin != cells.connectivity.size()) {
    file.fail(fmt::format("the cells use {} of the connectivity's {} entries", begin, cells.connectivity.size()));
  }
}

}  // namespace infem::mesh_files
