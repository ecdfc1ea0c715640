#include "model/parameters/embeddings.hpp"

#include <functional>
#include <numeric>

#include "operators/constraints.hpp"
#include "operators/transfer.hpp"

namespace infem {

Embedding region_embedding(const FieldSpace& space, const std::vector<std::int32_t>& regions,
                           std::int32_t region_count) {
  const Communicator& communicator = space.mesh().communicator;
  const std::int32_t size = region_count * space.space().components;
  std::vector<std::int64_t> ghosts(communicator.rank() == 0 ? 0 : size);
  std::iota(ghosts.begin(), ghosts.end(), 0);
  const auto layout = std::make_shared<Layout>(
      space.device(), std::make_shared<IndexMap>(communicator, communicator.rank() == 0 ? size : 0, std::move(ghosts)));

  // In two steps, so that the transpose has no row as long as the mesh, which one thread would have to sum.
  constexpr int cells_per_group = 512;
  HostMatrix to_groups, to_cells;
  std::vector<std::int32_t> groups(size), seen(size, 0);
  for (int component = 0; component < space.space().components; ++component) {
    for (const std::int32_t region : regions) {
      const std::int32_t unknown = component * region_count + region;
      if (seen[unknown]++ % cells_per_group == 0) {
        groups[unknown] = to_groups.row_count();
        to_groups.add(unknown, 1);
        to_groups.end_row();
      }
      to_cells.add(groups[unknown], 1);
      to_cells.end_row();
    }
  }
  const auto between = plain_layout(*layout, to_groups.row_count());
  Embedding embedding{layout, {}};
  embedding.steps.emplace_back(to_groups, layout, between);
  embedding.steps.emplace_back(to_cells, between, space.layout());
  return embedding;
}

std::vector<std::int32_t> entries_on(const Space& space, const Faces& faces) {
  std::vector<std::uint8_t> marks(space.map->stored(), 0);
  for (int component = 0; component < space.components; ++component) {
    mark_faces(space, faces.all(), component, std::uint8_t{1}, marks);
  }
  space.map->merge_copies(marks, std::bit_or<std::uint8_t>());
  std::vector<std::int32_t> entries;
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    if (marks[dof] != 0) entries.push_back(dof);
  }
  return entries;
}

Embedding entry_embedding(const FieldSpace& space, const std::vector<std::int32_t>& entries) {
  HostMatrix rows;
  for (const std::int32_t entry : entries) {
    rows.add(entry, 1);
    rows.end_row();
  }
  Embedding embedding{plain_layout(*space.layout(), entries.size()), {}};
  embedding.steps.emplace_back(rows.local_transpose(space.space().map->owned()), embedding.layout, space.layout());
  return embedding;
}

LinearMap prolongation(const FieldSpace& coarse, const FieldSpace& fine) {
  std::vector<LinearMap::Factor> factors;
  std::unique_ptr<const FieldSpace> between;
  for (const FieldSpace* to = &fine; to != &coarse;) {
    std::unique_ptr<const FieldSpace> below;
    if (const auto& mesh = to->mesh().coarser; mesh.get() != &coarse.mesh()) {
      below = std::make_unique<FieldSpace>(make_space(mesh, coarse.space().order, coarse.space().components),
                                           coarse.device());
    }
    const FieldSpace& from = below ? *below : coarse;
    factors.insert(factors.begin(), {make_transfer(from, *to, Precision::float64), from.layout(), to->layout()});
    to = &from;
    between = std::move(below);
  }
  return LinearMap(std::move(factors));
}

}  // namespace infem
