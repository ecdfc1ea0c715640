#include "model/given/function_field.hpp"

#include <algorithm>
#include <functional>

#include "model/given/node_function.hpp"
#include "model/given/selection.hpp"
#include "model/points/locate.hpp"

namespace infem {
namespace {

/// Which of the stored nodes of a scalar space have some property, as far as this rank's cells tell.
using NodeMarks = std::vector<std::uint8_t>;

NodeMarks marks_on_faces(const Space& space, const std::vector<BoundaryFace>& faces) {
  NodeMarks marks(space.map->stored(), 0);
  for (const auto& set : face_domain(*space.mesh, faces)) {
    for (const int node : Element::of(set->shape, space.order).nodes_on_face(set->face)) {
      for (const std::int32_t cell : set->cells) marks[space.cell_dofs[cell][node]] = 1;
    }
  }
  return marks;
}

/// The vertex that a Dirichlet condition takes. `space` has order 1.
NodeMarks marks_at_pin(const Space& space, const Point& pin, const std::string& origin) {
  NodeMarks marks(space.map->stored(), 0);
  for (const LocatedPoint& point : place_points(*space.mesh, {{pin}, {origin}}).owned) {
    const std::vector<double> weights = space.element(point.cell).values(point.reference);
    marks[space.cell_dofs[point.cell][std::ranges::max_element(weights) - weights.begin()]] = 1;
  }
  return marks;
}

NodeMarks marks_in_region(const Space& space, const std::vector<std::int32_t>& regions, std::int32_t region) {
  NodeMarks marks(space.map->stored(), 0);
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    if (regions[cell] != region) continue;
    for (const std::int32_t node : space.cell_dofs[cell]) marks[node] = 1;
  }
  return marks;
}

std::vector<std::int32_t> needed_nodes(const Space& space, const FunctionNodes& request, const ModelMesh& level,
                                       const std::string& origin) {
  std::vector<NodeMarks> conditions;
  if (request.faces) conditions.push_back(marks_on_faces(space, select_faces(level, *request.faces).all()));
  if (request.pin) conditions.push_back(marks_at_pin(space, *request.pin, origin));
  if (request.regions)
    conditions.push_back(marks_in_region(space, assign_cells(level, *request.regions), request.region));
  for (NodeMarks& marks : conditions) space.map->merge_copies(marks, std::bit_or<std::uint8_t>());
  std::vector<std::int32_t> nodes;
  for (std::int32_t node = 0; node < space.map->owned(); ++node) {
    if (std::ranges::all_of(conditions, [&](const NodeMarks& marks) { return marks[node] != 0; }))
      nodes.push_back(node);
  }
  return nodes;
}

}  // namespace

HostField make_function_field(const KnownField& field, const KnownField::FromFunction& source, const ModelMesh& level) {
  const auto scalar = make_space(level.geometry()->mesh(), source.nodes.order, 1);
  const auto space = make_space(scalar->mesh, scalar->order, field.components);
  const std::vector<std::int32_t> nodes = needed_nodes(*scalar, source.nodes, level, field.origin);
  const std::vector<Point> stored = scalar->node_coordinates();
  std::vector<Point> points(nodes.size());
  std::ranges::transform(nodes, points.begin(), [&](std::int32_t node) { return stored[node]; });

  std::vector<double> given;
  level.mesh().communicator.agree_on_errors([&] {
    given = values_at_nodes(*source.function, points, level.mesh().dimension, field.components, field.origin);
  });
  std::vector<double> values(space->map->stored(), 0.0);
  for (std::size_t i = 0; i < given.size(); ++i) {
    values[i / nodes.size() * scalar->map->owned() + nodes[i % nodes.size()]] = given[i];
  }
  space->map->update_ghosts(values);
  return {space, std::move(values)};
}

}  // namespace infem
