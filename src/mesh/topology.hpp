#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "mesh/space.hpp"

// Private to this layer.
namespace infem {

/// The nodes of a continuous scalar field on one rank.
struct NodeNumbers {
  std::int32_t owned = 0;
  std::vector<std::int64_t> ghosts;  ///< their global numbers, ascending
  CellTable cell_nodes;              ///< local numbers: the owned nodes, then the ghosts
};

struct Mesh::Topology {
  virtual ~Topology() = default;
  /// `mesh` is the one that this belongs to. Collective.
  [[nodiscard]] virtual NodeNumbers number_nodes(const Mesh& mesh, int order) const = 0;

  /// By order, components and brokenness, so that a problem, its prior and their multigrid levels share spaces.
  mutable std::map<std::tuple<int, int, bool>, std::weak_ptr<const Space>> spaces;
};

/// The global number of each rank's first entry, and then the count of all. Collective.
std::vector<std::int64_t> first_numbers(const Communicator& communicator, std::int32_t owned);

/// For each owned entry a key of its own. It does not depend on the ranks unless the order within a cell does.
/// Collective.
std::vector<std::uint64_t> entry_keys(const Mesh& mesh, const IndexMap& map, const CellTable& cell_dofs);

/// Throws ResourceError unless 32 bits can count the entries of such a field in each rank's cells. Collective.
void require_countable(const Mesh& mesh, int order, int components);
/// Throws InputError unless the coarsest level has a cell for each rank.
void require_cell_for_each_rank(std::int64_t cells, int ranks);
/// Throws ResourceError beyond `max_cells_on_a_rank`.
void require_room_on_a_rank(double cells);

}  // namespace infem
