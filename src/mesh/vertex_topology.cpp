#include "mesh/vertex_topology.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "mesh/entity_table.hpp"

namespace infem {
namespace {

/// A node on an edge or a face: its first three vertices by id, and their weights.
EntityTable::Key key_between(std::span<const CornerWeight> weights, std::span<const std::int32_t> corners,
                             const std::vector<GlobalNode>& vertices) {
  std::array<const CornerWeight*, 4> sorted{};
  const auto id = [&](const CornerWeight* term) { return vertices[corners[term->corner]].id; };
  for (std::size_t i = 0; i < weights.size(); ++i) {
    sorted[i] = &weights[i];
    for (std::size_t j = i; j > 0 && id(sorted[j]) < id(sorted[j - 1]); --j) std::swap(sorted[j], sorted[j - 1]);
  }
  EntityTable::Key key{{-1, -1, -1}, 0};
  for (std::size_t i = 0; i < 3 && i < weights.size(); ++i) {
    key.vertices[i] = corners[sorted[i]->corner];
    key.place = key.place << 8 | sorted[i]->weight;
  }
  return key;
}

/// Nodes that other ranks may hold too. Each is reported to the owner of its first vertex, where its holders meet.
class Meeting {
 public:
  Meeting(const Communicator& communicator, const std::vector<GlobalNode>& vertices)
      : communicator_(communicator), vertices_(vertices), keys_(communicator.size()), nodes_(communicator.size()) {}

  void add_if_shareable(const EntityTable::Key& key, std::int32_t node) {
    GlobalKey global = {-1, -1, -1, key.place};
    for (std::size_t i = 0; i < 3 && key.vertices[i] >= 0; ++i) {
      if (!vertices_[key.vertices[i]].is_shared) return;
      global[i] = vertices_[key.vertices[i]].id;
    }
    const int host = vertices_[key.vertices[0]].owner;
    keys_[host].push_back(global);
    nodes_[host].push_back(node);
  }

  /// Collective, as is the next.
  void choose_owners(std::vector<GlobalNode>& nodes) {
    std::map<GlobalKey, std::size_t> known;
    const auto reports = communicator_.exchange(keys_);
    guests_.resize(reports.size());
    for (int rank = 0; rank < communicator_.size(); ++rank) {
      for (const GlobalKey& key : reports[rank]) {
        const auto [entry, is_new] = known.try_emplace(key, hosted_.size());
        if (is_new) hosted_.push_back({.owner = rank});
        hosted_[entry->second].is_shared = !is_new;
        guests_[rank].push_back(entry->second);
      }
    }
    answer(nodes);
  }

  /// From the owners to the other holders.
  void spread_ids(std::vector<GlobalNode>& nodes) {
    std::vector<std::vector<std::int64_t>> ids(nodes_.size());
    for (std::size_t host = 0; host < ids.size(); ++host) {
      for (const std::int32_t node : nodes_[host]) ids[host].push_back(nodes[node].id);
    }
    ids = communicator_.exchange(ids);
    for (int rank = 0; rank < communicator_.size(); ++rank) {
      for (std::size_t i = 0; i < ids[rank].size(); ++i) {
        if (GlobalNode& node = hosted_[guests_[rank][i]]; node.owner == rank) node.id = ids[rank][i];
      }
    }
    answer(nodes);
  }

 private:
  using GlobalKey = std::array<std::int64_t, 4>;

  void answer(std::vector<GlobalNode>& nodes) const {
    std::vector<std::vector<GlobalNode>> answers(guests_.size());
    for (std::size_t rank = 0; rank < answers.size(); ++rank) {
      for (const std::size_t node : guests_[rank]) answers[rank].push_back(hosted_[node]);
    }
    answers = communicator_.exchange(answers);
    for (std::size_t host = 0; host < answers.size(); ++host) {
      for (std::size_t i = 0; i < answers[host].size(); ++i) nodes[nodes_[host][i]] = answers[host][i];
    }
  }

  const Communicator& communicator_;
  const std::vector<GlobalNode>& vertices_;
  std::vector<std::vector<GlobalKey>> keys_;      // by host
  std::vector<std::vector<std::int32_t>> nodes_;  // likewise
  std::vector<GlobalNode> hosted_;                // the nodes whose holders meet here
  std::vector<std::vector<std::size_t>> guests_;  // by rank, which of those it has reported
};

}  // namespace

CellTable unshared_nodes(const Mesh& mesh) {
  CellTable table;
  for (const CellBlock& block : mesh.blocks)
    table.add_block(block.count, Element::of(block.shape, mesh.geometry_order).size());
  std::iota(table.entries().begin(), table.entries().end(), 0);
  return table;
}

std::vector<std::vector<CornerWeight>> corner_weights(Shape shape, int order) {
  std::vector<std::vector<CornerWeight>> weights;
  for (Point node : Element::of(shape, order).nodes()) {
    for (double& coordinate : node) coordinate = std::round(coordinate * order) / order;
    std::vector<CornerWeight>& of_node = weights.emplace_back();
    for (int corner = 0; const double value : Element::of(shape, 1).values(node)) {
      const auto weight = static_cast<int>(std::lround(value * order * order * order));
      if (weight > 0) of_node.push_back({corner, weight});
      ++corner;
    }
  }
  return weights;
}

VertexTopology::Nodes VertexTopology::find_nodes(const Mesh& mesh, int order) const {
  const CellTable& cell_corners = mesh.geometry_order == 1 ? mesh.cell_nodes : curved_corners;
  Nodes result;
  std::int32_t count = 0;
  std::vector<std::int32_t> at_vertices(vertices.size(), -1);
  EntityTable between(vertices.size());
  for (const CellBlock& block : mesh.blocks) {
    const auto weights = corner_weights(block.shape, order);
    result.cell_nodes.add_block(block.count, static_cast<int>(weights.size()));
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const auto corners = cell_corners[cell];
      std::ranges::transform(weights, result.cell_nodes[cell].begin(), [&](const std::vector<CornerWeight>& around) {
        std::int32_t node = count;
        if (around.size() == 1) {
          std::int32_t& known = at_vertices[corners[around.front().corner]];
          node = known = known < 0 ? count : known;
        } else if (around.size() < corners.size()) {
          node = between.find_or_add(key_between(around, corners, vertices), count);
        }
        if (node == count) ++count;
        return node;
      });
    }
  }

  const int rank = mesh.communicator.rank();
  Meeting meeting(mesh.communicator, vertices);
  for (std::int32_t vertex = 0; const std::int32_t node : at_vertices)
    meeting.add_if_shareable({{vertex++, -1, -1}, 0}, node);
  for (const EntityTable::Entry& entry : between.entries()) meeting.add_if_shareable(entry.key, entry.value);
  result.nodes.assign(count, {.owner = rank});
  meeting.choose_owners(result.nodes);
  result.owned = static_cast<std::int32_t>(std::ranges::count(result.nodes, rank, &GlobalNode::owner));
  result.first_id = first_numbers(mesh.communicator, result.owned)[rank];
  for (std::int64_t id = result.first_id; GlobalNode& node : result.nodes) {
    if (node.owner == rank) node.id = id++;
  }
  meeting.spread_ids(result.nodes);
  return result;
}

NodeNumbers VertexTopology::number_nodes(const Mesh& mesh, int order) const {
  Nodes found = find_nodes(mesh, order);
  NodeNumbers result{found.owned, {}, std::move(found.cell_nodes)};
  const int rank = mesh.communicator.rank();
  for (const GlobalNode& node : found.nodes) {
    if (node.owner != rank) result.ghosts.push_back(node.id);
  }
  if (result.ghosts.empty()) return result;
  std::ranges::sort(result.ghosts);
  std::vector<std::int32_t> numbers(found.nodes.size());
  std::ranges::transform(found.nodes, numbers.begin(), [&](const GlobalNode& node) {
    if (node.owner == rank) return static_cast<std::int32_t>(node.id - found.first_id);
    return found.owned +
           static_cast<std::int32_t>(std::ranges::lower_bound(result.ghosts, node.id) - result.ghosts.begin());
  });
  for (std::int32_t& node : result.cell_nodes.entries()) node = numbers[node];
  return result;
}

}  // namespace infem
