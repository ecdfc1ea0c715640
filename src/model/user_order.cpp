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
  replace_by_places(nodes.numbers, block.layout()->communicator());
  return nodes;
}

void append_components(std::vector<std::int64_t>& numbers, const OwnedNodes& nodes, std::int64_t first,
                       std::int64_t dofs) {
  for (std::int64_t end = first + dofs; first < end; first += dofs / nodes.space->components) {
    for (const std::int64_t number : nodes.numbers) numbers.push_back(first + number);
  }
}

std::vector<Point> points_of(const OwnedNodes& nodes) {
  const std::vector<Point> stored = nodes.space->node_coordinates();
  std::vector<Point> points;
  for (const std::int32_t entry : nodes.entries) points.push_back(stored[entry]);
  return points;
}

/// Where the functional of each owned unknown reads the field.
std::vector<Point> points_of(const VectorSpace& space) {
  const Mesh& mesh = *space.mesh();
  std::vector<Point> points(space.map()->stored());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const std::int32_t* dof = space.cell_dofs()[cell].data();
    for (const Functional& functional : space.functionals(cell)) {
      points[*dof++] = ReferencePoint(mesh.shape(cell), functional.at).in(mesh, cell);
    }
  }
  points.resize(space.map()->owned());
  return points;
}

std::vector<Point> gather_in_order(const std::vector<Point>& own, const std::vector<std::int64_t>& own_numbers,
                                   const Communicator& ranks) {
  const std::vector<std::int64_t> numbers = ranks.gather_all(own_numbers);
  const std::vector<Point> points = ranks.gather_all(own);
  std::vector<Point> ordered(points.size());
  for (std::size_t i = 0; i < points.size(); ++i) ordered[numbers[i]] = points[i];
  return ordered;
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
  const StateSpace& states = parts_->pde.state_space();
  std::vector<std::int64_t> numbers;
  std::int64_t first = 0;
  for (std::size_t i = 0; i < states.size(); ++i) {
    const IndexMap& map = states[i].layout()->map();
    if (states[i].is_constant()) {
      numbers.insert(numbers.end(), map.owned(), first);
    } else if (const auto& space = states[i].vector_space()) {
      for (const std::int64_t number : node_numbers(*space, description_->mesh)) numbers.push_back(first + number);
    } else {
      append_components(numbers, owned_nodes(states[i].carrier()->space(), description_->mesh), first,
                        map.global_size());
    }
    first += map.global_size();
  }
  return {states.layout(), std::move(numbers), states.size() - description_->pde.states.size()};
}

std::vector<Point> PdeModel::node_coordinates(const std::string& field) const {
  const MeshSource& source = description_->mesh;
  const Communicator& ranks = parts_->mesh->mesh().communicator;
  const auto in_order = [&](const OwnedNodes& nodes) {
    return gather_in_order(points_of(nodes), nodes.numbers, ranks);
  };
  const std::vector<ParameterDescription>& parameters = description_->parameters;
  if (const auto found = std::ranges::find(parameters, field, &ParameterDescription::name); found != parameters.end()) {
    return in_order(owned_nodes(parts_->parameters[found - parameters.begin()], source));
  }
  const std::vector<StateDescription>& states = description_->pde.states;
  const FieldUnknowns& state =
      parts_->pde.state_space()[std::ranges::find(states, field, &StateDescription::name) - states.begin()];
  const auto& space = state.vector_space();
  return space ? gather_in_order(points_of(*space), node_numbers(*space, source), ranks)
               : in_order(owned_nodes(state.carrier()->space(), source));
}

}  // namespace infem
