#include "mesh/space.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "mesh/topology.hpp"

namespace infem {
namespace {

/// MFEM's number of each node of each cell.
CellTable mfem_nodes(const Mesh& mesh, const mfem::ParFiniteElementSpace& space, int order) {
  CellTable table;
  mfem::Array<int> dofs;
  for (const CellBlock& block : mesh.blocks) {
    const Element& element = Element::of(block.shape, order);
    table.add_block(block.count, element.size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      space.GetElementDofs(mesh.topology->elements[cell], dofs);
      std::ranges::transform(element.mfem_numbers(), table[cell].begin(), [&](int i) { return dofs[i]; });
    }
  }
  return table;
}

/// The nodes of a box row by row. Within a row come first the first node of every cell, then every second, and so on.
/// Places outside this rank's cells hold -1.
std::vector<std::int32_t> lattice_order(const Mesh& mesh, const CellTable& nodes, int order) {
  std::array<std::int64_t, 3> low = mesh.box_cells;
  std::array<std::int64_t, 3> high = {};
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto position = mesh.box_position(cell);
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], position[axis]);
      high[axis] = std::max(high[axis], position[axis] + 1);
    }
  }
  const std::int64_t run = high[0] - low[0] + 1;
  const std::int64_t row = run * order;
  const std::int64_t plane = row * ((high[1] - low[1]) * order + 1);
  std::vector<std::int64_t> offsets;
  for (int k = 0; k <= (mesh.dimension == 3 ? order : 0); ++k) {
    for (int j = 0; j <= order; ++j) {
      for (int i = 0; i <= order; ++i) offsets.push_back(k * plane + j * row + i % order * run + i / order);
    }
  }
  std::vector<std::int32_t> lattice(plane * (mesh.dimension == 3 ? (high[2] - low[2]) * order + 1 : 1), -1);
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto [x, y, z] = mesh.box_position(cell);
    const std::int64_t first = ((z - low[2]) * plane + (y - low[1]) * row) * order + x - low[0];
    auto offset = offsets.begin();
    for (const std::int32_t node : nodes[cell]) lattice[first + *offset++] = node;
  }
  return lattice;
}

/// infem's global number of each of MFEM's nodes: the owners count theirs in the order of `sequence`.
std::vector<std::int64_t> number_nodes(const mfem::ParFiniteElementSpace& space, std::span<const std::int32_t> sequence,
                                       std::int64_t first) {
  std::vector<double> numbers(space.GetNDofs(), -1);  // MFEM sends no 64-bit integers; doubles are exact to 2^53
  for (const std::int32_t node : sequence) {
    if (node >= 0 && numbers[node] < 0 && space.GetLocalTDofNumber(node) >= 0)
      numbers[node] = static_cast<double>(first++);
  }
  space.GroupComm().Bcast(numbers.data());
  return {numbers.begin(), numbers.end()};
}

/// Fills the map and the cells' entries from the global numbers of the nodes.
void lay_out(Space& space, const CellTable& nodes, const std::vector<std::int64_t>& numbers,
             const std::vector<std::int64_t>& starts) {
  const Mesh& mesh = *space.mesh;
  const std::int64_t first = starts[mesh.communicator.rank()];
  const std::int64_t owned = starts[mesh.communicator.rank() + 1] - first;
  const auto is_owned = [&](std::int64_t number) { return number >= first && number < first + owned; };
  const auto ghost_number = [&](std::int64_t number, int component) {
    const auto next = std::ranges::upper_bound(starts, number);
    return next[-1] * space.components + component * (next[0] - next[-1]) + number - next[-1];
  };
  std::vector<std::int64_t> ghosts;
  for (const std::int64_t number : numbers) {
    for (int component = 0; !is_owned(number) && component < space.components; ++component) {
      ghosts.push_back(ghost_number(number, component));
    }
  }
  std::ranges::sort(ghosts);
  const auto local_number = [&](std::int64_t number, int component) {
    if (is_owned(number)) return component * owned + number - first;
    return owned * space.components +
           (std::ranges::lower_bound(ghosts, ghost_number(number, component)) - ghosts.begin());
  };
  for (const CellBlock& block : mesh.blocks) {
    space.cell_dofs.add_block(block.count, Element::of(block.shape, space.order).size() * space.components);
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      auto dof = space.cell_dofs[cell].begin();
      for (int component = 0; component < space.components; ++component) {
        for (const std::int32_t node : nodes[cell])
          *dof++ = static_cast<std::int32_t>(local_number(numbers[node], component));
      }
    }
  }
  space.map = std::make_shared<IndexMap>(mesh.communicator, owned * space.components, std::move(ghosts));
}

std::shared_ptr<const Space> make_cellwise_space(std::shared_ptr<const Mesh> mesh, int components) {
  const std::int32_t count = mesh->cell_count();
  CellTable dofs;
  for (const CellBlock& block : mesh->blocks) dofs.add_block(block.count, components);
  for (std::int32_t cell = 0; cell < count; ++cell) {
    for (int component = 0; component < components; ++component) dofs[cell][component] = component * count + cell;
  }
  auto map = std::make_shared<IndexMap>(mesh->communicator, components * count);
  return std::make_shared<Space>(Space{std::move(mesh), 0, components, std::move(map), std::move(dofs)});
}

}  // namespace

std::shared_ptr<const Space> make_space(std::shared_ptr<const Mesh> mesh, int order, int components) {
  auto& known = mesh->topology->spaces[{order, components}];
  if (auto space = known.lock()) return space;
  const double entries =
      static_cast<double>(mesh->cell_count()) * Element::of(mesh->blocks.front().shape, order).size();
  if (mesh->communicator.max(entries * components) > std::numeric_limits<std::int32_t>::max()) {
    throw ResourceError("one rank's cells would hold more than 2^31 entries of a field; use more ranks");
  }
  if (order == 0) {
    auto space = make_cellwise_space(std::move(mesh), components);
    known = space;
    return space;
  }
  const mfem::H1_FECollection collection(order, mesh->dimension);
  const mfem::ParFiniteElementSpace scalar(mesh->topology->mesh.get(), &collection);
  std::vector<std::int64_t> starts = {0};
  for (const std::int64_t owned : mesh->communicator.gather_all(std::vector<std::int64_t>{scalar.GetTrueVSize()})) {
    starts.push_back(starts.back() + owned);
  }
  CellTable nodes = mfem_nodes(*mesh, scalar, order);
  const std::int64_t first = starts[mesh->communicator.rank()];
  const auto numbers = mesh->spacing ? number_nodes(scalar, lattice_order(*mesh, nodes, order), first)
                                     : number_nodes(scalar, nodes.entries(), first);
  auto space = std::make_shared<Space>(Space{std::move(mesh), order, components, nullptr, {}});
  lay_out(*space, nodes, numbers, starts);
  known = space;
  return space;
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
  std::vector<Point> points(map->stored());
  for (const CellBlock& block : mesh->blocks) {
    const auto shape_values = mesh->shape_values(block.shape, Element::of(block.shape, order).nodes());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      std::size_t entry = 0;
      for (const std::int32_t dof : cell_dofs[cell])
        points[dof] = mesh->point(cell, shape_values[entry++ % shape_values.size()]);
    }
  }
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

std::vector<std::uint64_t> Space::keys() const {
  std::vector<std::uint64_t> keys(map->stored(), std::numeric_limits<std::uint64_t>::max());
  for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
    const std::uint64_t of_cell = random_key(0, mesh->cell_ids[cell]);
    std::uint64_t entry = 0;
    for (const std::int32_t dof : cell_dofs[cell]) keys[dof] = std::min(keys[dof], random_key(of_cell, entry++));
  }
  map->merge_copies(keys, std::ranges::min);
  keys.resize(map->owned());
  return keys;
}

}  // namespace infem
