#include "mesh/space.hpp"

#include <functional>
#include <numeric>

#include "base/random.hpp"
#include "mesh/entry_places.hpp"
#include "mesh/topology.hpp"

namespace infem {
namespace {

std::shared_ptr<const Space> make_scalar_space(std::shared_ptr<const Mesh> mesh, int order) {
  NodeNumbers nodes = mesh->topology->number_nodes(*mesh, order);
  auto map = std::make_shared<IndexMap>(mesh->communicator, nodes.owned, std::move(nodes.ghosts));
  return std::make_shared<Space>(Space{std::move(mesh), order, 1, std::move(map), std::move(nodes.cell_nodes)});
}

/// Each rank's owned entries hold one component after the other, and so do its ghosts of each owner.
std::shared_ptr<const Space> repeat_components(const Space& scalar, int components) {
  const Mesh& mesh = *scalar.mesh;
  const IndexMap& nodes = *scalar.map;
  const std::int32_t owned = nodes.owned();
  const std::vector<std::int64_t> starts = first_numbers(mesh.communicator, owned);
  std::vector<std::int64_t> ghosts;
  std::vector<std::int32_t> ghost_entries(nodes.ghosts().size() * components);  // [ghost node][component]
  for (const auto& [rank, begin, count] : nodes.owners()) {
    for (int component = 0; component < components; ++component) {
      const std::int64_t shift = starts[rank] * (components - 1) + component * (starts[rank + 1] - starts[rank]);
      for (int ghost = begin; ghost < begin + count; ++ghost) {
        ghost_entries[ghost * components + component] = owned * components + static_cast<std::int32_t>(ghosts.size());
        ghosts.push_back(nodes.ghosts()[ghost] + shift);
      }
    }
  }
  CellTable dofs;
  for (const CellBlock& block : mesh.blocks) {
    dofs.add_block(block.count, Element::of(block.shape, scalar.order).size() * components);
  }
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    auto dof = dofs[cell].begin();
    for (int component = 0; component < components; ++component) {
      for (const std::int32_t node : scalar.cell_dofs[cell]) {
        *dof++ = node < owned ? component * owned + node : ghost_entries[(node - owned) * components + component];
      }
    }
  }
  auto map = std::make_shared<IndexMap>(mesh.communicator, owned * components, std::move(ghosts));
  return std::make_shared<Space>(
      Space{scalar.mesh, scalar.order, components, std::move(map), std::move(dofs), scalar.is_broken});
}

std::shared_ptr<const Space> make_scalar_broken_space(std::shared_ptr<const Mesh> mesh, int order) {
  CellTable dofs;
  for (const CellBlock& block : mesh->blocks) dofs.add_block(block.count, Element::of(block.shape, order).size());
  std::iota(dofs.entries().begin(), dofs.entries().end(), 0);
  auto map = std::make_shared<IndexMap>(mesh->communicator, static_cast<std::int32_t>(dofs.entries().size()));
  return std::make_shared<Space>(Space{std::move(mesh), order, 1, std::move(map), std::move(dofs), true});
}

std::shared_ptr<const Space> shared_space(std::shared_ptr<const Mesh> mesh, int order, int components, bool is_broken) {
  auto& known = mesh->topology->spaces[{order, components, is_broken}];
  if (auto space = known.lock()) return space;
  require_countable(*mesh, order, components);
  std::shared_ptr<const Space> space;
  if (components > 1) {
    space = repeat_components(*shared_space(std::move(mesh), order, 1, is_broken), components);
  } else {
    space = (is_broken ? make_scalar_broken_space : make_scalar_space)(std::move(mesh), order);
  }
  known = space;
  return space;
}

}  // namespace

std::shared_ptr<const Space> make_space(std::shared_ptr<const Mesh> mesh, int order, int components) {
  return shared_space(std::move(mesh), order, components, order == 0);
}

std::shared_ptr<const Space> make_broken_space(std::shared_ptr<const Mesh> mesh, int order, int components) {
  return shared_space(std::move(mesh), order, components, true);
}

std::shared_ptr<const Space> make_geometry_space(std::shared_ptr<const Mesh> mesh) {
  const auto node_count = static_cast<std::int32_t>(mesh->nodes.size());
  CellTable dofs;
  for (const CellBlock& block : mesh->blocks) {
    dofs.add_block(block.count, Element::of(block.shape, mesh->geometry_order).size() * mesh->dimension);
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      auto dof = dofs[cell].begin();
      for (int axis = 0; axis < mesh->dimension; ++axis) {
        for (const std::int32_t node : mesh->cell_nodes[cell]) *dof++ = axis * node_count + node;
      }
    }
  }
  auto map = std::make_shared<IndexMap>(Communicator::self(), mesh->dimension * node_count);
  return std::make_shared<Space>(Space{mesh, mesh->geometry_order, mesh->dimension, std::move(map), std::move(dofs)});
}

std::vector<Point> Space::node_coordinates() const {
  const std::vector<EntryPlace> places = entry_places(*this);
  const NodePositions position(*this);
  std::vector<Point> points(places.size());
#pragma omp parallel for schedule(static) if (places.size() > entries_worth_threads)
  for (std::size_t dof = 0; dof < places.size(); ++dof) points[dof] = position(places[dof]);
  return points;
}

std::vector<double> Space::noise() const {
  std::vector<double> values(map->stored(), 0.0);
  for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
    const std::uint64_t key = random_key(0, mesh->cell_ids[cell]);
    std::uint64_t entry = 0;
    for (const std::int32_t dof : cell_dofs[cell]) values[dof] += random_uniform(key, entry++) - 0.5;
  }
  map->merge_copies(values, std::plus());
  values.resize(map->owned());
  return values;
}

std::vector<std::uint64_t> Space::keys() const { return entry_keys(*mesh, *map, cell_dofs); }

}  // namespace infem
