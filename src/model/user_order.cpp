#include <algorithm>
#include <numeric>

#include "model/node_order.hpp"
#include "model/pde_model.hpp"
#include "model/reduced_problem.hpp"

// The order in which users see a model's unknowns.
namespace infem {
namespace {

/// The nodes of a field that this rank owns.
struct OwnedNodes {
  const Space* space;
  std::vector<std::int32_t> entries;  ///< of the first component, in `space`
  std::vector<std::int64_t> numbers;
};

OwnedNodes owned_nodes(const Space& space, const MeshSource& source) {
  OwnedNodes nodes{&space, {}, node_numbers(space, source)};
  nodes.entries.resize(nodes.numbers.size());
  std::iota(nodes.entries.begin(), nodes.entries.end(), 0);
  return nodes;
}

OwnedNodes owned_nodes(const ParameterBlock& block, const MeshSource& source) {
  OwnedNodes all = owned_nodes(block.space(), source);
  if (!block.faces()) return all;
  OwnedNodes nodes{all.space, block.face_entries(), {}};
  nodes.entries.resize(nodes.entries.size() / all.space->components);
  for (const std::int32_t entry : nodes.entries) nodes.numbers.push_back(all.numbers[entry]);
  std::vector<std::int64_t> taken = block.layout()->communicator().gather_all(nodes.numbers);
  std::ranges::sort(taken);
  for (std::int64_t& number : nodes.numbers) number = std::ranges::lower_bound(taken, number) - taken.begin();
  return nodes;
}

void append_components(std::vector<std::int64_t>& numbers, const OwnedNodes& nodes, std::int64_t first,
                       std::int64_t dofs) {
  for (std::int64_t end = first + dofs; first < end; first += dofs / nodes.space->components) {
    for (const std::int64_t number : nodes.numbers) numbers.push_back(first + number);
  }
}

}  // namespace

Numbering PdeModel::parameter_numbering() const {
  std::vector<std::int64_t> numbers;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < parts_->parameters.size(); ++i) {
    const ParameterBlock& block = parts_->parameters[i];
    const IndexMap& map = block.layout()->map();
    if (block.description().regions) {
      for (std::int32_t unknown = 0; unknown < map.owned(); ++unknown) numbers.push_back(first + unknown);
    } else {
      append_components(numbers, owned_nodes(block, description_->mesh), first, map.global_size());
    }
    first += map.global_size();
  }
  return {parts_->parameters.layout(), std::move(numbers)};
}

Numbering PdeModel::state_numbering() const {
  const FieldSpace& state = *parts_->pde.state_space();
  std::vector<std::int64_t> numbers;
  append_components(numbers, owned_nodes(state.space(), description_->mesh), 0, state_dofs());
  return {state.layout(), std::move(numbers)};
}

std::vector<Point> PdeModel::node_coordinates(const std::string& field) const {
  const std::vector<ParameterDescription>& parameters = description_->parameters;
  const auto parameter = std::ranges::find(parameters, field, &ParameterDescription::name);
  const OwnedNodes nodes = parameter == parameters.end()
                               ? owned_nodes(parts_->pde.state_space()->space(), description_->mesh)
                               : owned_nodes(parts_->parameters[parameter - parameters.begin()], description_->mesh);
  const std::vector<Point> stored = nodes.space->node_coordinates();
  std::vector<Point> own;
  for (const std::int32_t entry : nodes.entries) own.push_back(stored[entry]);
  const Communicator& ranks = nodes.space->mesh->communicator;
  const std::vector<std::int64_t> numbers = ranks.gather_all(nodes.numbers);
  const std::vector<Point> points = ranks.gather_all(own);
  std::vector<Point> ordered(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) ordered[numbers[i]] = points[i];
  return ordered;
}

}  // namespace infem
