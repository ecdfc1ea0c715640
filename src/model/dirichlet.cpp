#include "model/dirichlet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "form/calculus.hpp"
#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "model/given/field_values.hpp"
#include "model/points/locate.hpp"

namespace infem {
namespace {

/// A node of a cell.
struct CellNode {
  std::int32_t cell;
  int node;
};

/// Which condition sets an entry, and in which cell it is evaluated: the last, and that with the lowest id.
struct Claim {
  int condition = -1;
  std::uint64_t cell_id = 0;
  double value = 0;

  static Claim stronger(const Claim& a, const Claim& b) {
    return b.condition > a.condition || (b.condition == a.condition && b.cell_id < a.cell_id) ? b : a;
  }
};

std::vector<CellNode> nodes_on(const Space& space, const std::vector<BoundaryFace>& faces) {
  std::vector<CellNode> nodes;
  for (const auto& set : face_domain(*space.mesh, faces)) {
    for (const int node : Element::of(set->shape, space.order).nodes_on_face(set->face)) {
      for (const std::int32_t cell : set->cells) nodes.push_back({cell, node});
    }
  }
  return nodes;
}

/// The nearest corner of the cell that holds the pin, on the rank of that cell.
std::vector<CellNode> pinned_node(const Space& space, const DirichletCondition& condition, Reporter& reporter) {
  const Mesh& mesh = *space.mesh;
  const auto distance = [](const Point& a, const Point& b) { return mesh_files::length(mesh_files::difference(a, b)); };
  std::vector<CellNode> nodes;
  std::vector<Point> moved;
  for (const LocatedPoint& point : place_points(mesh, {{*condition.pin}, {condition.faces.origin}}).owned) {
    const Element& element = space.element(point.cell);
    const std::vector<Point>& corners = Element::of(element.shape(), 1).nodes();
    const std::vector<double> weights = Element::of(element.shape(), 1).values(point.reference);
    const auto nearest = std::ranges::max_element(weights) - weights.begin();
    const auto node =
        std::ranges::min_element(element.nodes(), {}, [&](const Point& a) { return distance(a, corners[nearest]); });
    nodes.push_back({point.cell, static_cast<int>(node - element.nodes().begin())});
    if (weights[nearest] < 1 - 1e-6) moved.push_back(ReferencePoint(element.shape(), *node).in(mesh, point.cell));
  }
  for (const Point& vertex : mesh.communicator.gather_all(moved)) {
    reporter.note(fmt::format("{}: the state is fixed at the nearest vertex, {}", condition.faces.origin,
                              format_point(vertex, mesh.dimension)));
  }
  return nodes;
}

/// Puts the mean of the numbers of the same component wherever `values` has none.
void fill_with_means(const Space& space, std::vector<double>& values) {
  std::vector<double> sums(space.components, 0.0), counts(space.components, 0.0);
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    if (std::isnan(values[dof])) continue;
    sums[space.component_of_owned(dof)] += values[dof];
    ++counts[space.component_of_owned(dof)];
  }
  space.mesh->communicator.sum_in_place(sums);
  space.mesh->communicator.sum_in_place(counts);
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    const int component = space.component_of_owned(dof);
    if (std::isnan(values[dof])) values[dof] = sums[component] / std::max(1.0, counts[component]);
  }
}

/// One component of one condition.
struct Rule {
  FieldValue value;
  int component;
  std::vector<CellNode> nodes;
  bool moves, is_pin;

  [[nodiscard]] std::int32_t dof(const Space& space, const CellNode& at) const {
    const auto dofs = space.cell_dofs[at.cell];
    return dofs[component * (dofs.size() / space.components) + at.node];
  }
};

std::vector<Claim> claim_entries(const ModelMesh& mesh, const Space& space, const std::vector<Rule>& rules) {
  std::vector<Claim> claims(space.map->stored());
  std::map<Shape, std::vector<ReferencePoint>> nodes;
  for (const CellBlock& block : space.mesh->blocks) {
    nodes[block.shape] = ReferencePoint::list(block.shape, Element::of(block.shape, space.order).nodes());
  }
  for (int number = 0; const Rule& rule : rules) {
    CellFunction function = mesh.function(rule.moves ? FieldValue{{0.0}, {}} : rule.value);
    space.mesh->communicator.agree_on_errors([&] {
      for (const CellNode& at : rule.nodes) {
        const double value = function.finite(at.cell, nodes[space.mesh->shape(at.cell)][at.node]).front();
        Claim& claim = claims[rule.dof(space, at)];
        claim = Claim::stronger(claim, {number, space.mesh->cell_ids[at.cell], value});
      }
    });
    ++number;
  }
  space.map->merge_copies(claims, Claim::stronger);
  return claims;
}

/// The places at which this rank evaluates the entries that a rule has won.
std::vector<CellPoint> places_won(const Space& space, const Rule& rule, int number, const std::vector<Claim>& claims) {
  std::map<std::int32_t, CellPoint> by_entry;
  for (const CellNode& at : rule.nodes) {
    const Claim& claim = claims[rule.dof(space, at)];
    if (claim.condition != number || claim.cell_id != space.mesh->cell_ids[at.cell]) continue;
    by_entry[rule.dof(space, at)] = {at.cell, space.element(at.cell).nodes()[at.node]};
  }
  std::vector<CellPoint> places;
  for (const auto& [entry, place] : by_entry) places.push_back(place);
  return places;
}

}  // namespace

Dirichlet::Dirichlet(const PdeDescription& description, const ModelMesh& mesh, const ParameterSpace& parameters,
                     const Variables& variables, Reporter& reporter)
    : space_(variables.spaces.fields.at(variables.state)) {
  const Space& space = space_->space();
  std::vector<Rule> rules;
  FixedFaces fixed_faces(space.components);
  std::vector<FixedPoint> fixed_points;
  for (const DirichletCondition& condition : description.dirichlet) {
    const Faces faces = condition.pin ? Faces() : select_faces(mesh, condition.faces);
    parameters.require_defined(condition.value, condition.pin ? nullptr : &faces);
    const std::vector<CellNode> nodes =
        condition.pin ? pinned_node(space, condition, reporter) : nodes_on(space, faces.all());
    require_components(condition.value, condition.components.empty() ? space.components : condition.components.size());
    for (int i = 0; const form::Expr& value : condition.value.components) {
      const int component = condition.components.empty() ? i : condition.components[i];
      const bool moves = variables.holds_parameter(value) || mesh.is_adjustable({&value, 1});
      rules.push_back({{{value}, condition.value.origin}, component, nodes, moves, condition.pin.has_value()});
      std::ranges::copy(faces.all(), std::back_inserter(fixed_faces[component]));
      if (condition.pin && !nodes.empty()) {
        fixed_points.push_back({{nodes[0].cell, space.element(nodes[0].cell).nodes()[nodes[0].node]}, component});
      }
      ++i;
    }
  }
  constraints_ = std::make_shared<Constraints>(*space_, std::move(fixed_faces), std::move(fixed_points));

  const std::vector<Claim> claims = claim_entries(mesh, space, rules);
  for (int number = 0; number < std::ssize(rules); ++number) {
    const Rule& rule = rules[number];
    if (!rule.moves && !rule.is_pin) continue;
    const Entries entries{std::make_shared<PointCloud>(space.mesh, places_won(space, rule, number, claims)),
                          {.name = variables.state, .component = rule.component},
                          rule.value.origin};
    if (rule.is_pin) pins_.push_back(entries);
    if (!rule.moves) continue;
    mesh.prepare(rule.value.components);
    moving_.push_back({entries, PointMap(entries.cloud, rule.value.components, variables)});
  }
  given_ = description.initial_guess ? nodal_values(mesh, space, *description.initial_guess)
                                     : std::vector<double>(space.map->owned(), NAN);
  for (std::size_t dof = 0; dof < given_.size(); ++dof) {
    if (claims[dof].condition >= 0) given_[dof] = claims[dof].value;
  }
  if (!moves()) static_cast<void>(start({}));
}

const Vector& Dirichlet::start(const FieldValues& at) const {
  if (start_.layout()) return start_;
  for (const auto& [entries, values] : moving_) {
    const std::vector<double> found = values.values(at);
    if (!space_->mesh().communicator.any(!std::isfinite(std::reduce(found.begin(), found.end())))) continue;
    throw InputError(entries.origin + ": the value is not finite at the first parameter");
  }
  if (moves())
    std::ranges::transform(given_, jump(Vector(space_->layout()), at).to_host(), given_.begin(), std::plus());
  fill_with_means(space_->space(), given_);
  return start_ = Vector::from_host(space_->layout(), std::exchange(given_, {}));
}

Vector Dirichlet::scatter(const Reactions& values) const {
  Vector result(space_->layout());
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    moving_[i].entries.cloud->add_transpose(*space_, moving_[i].entries.slot, values[i], result);
  }
  result.sum_ghosts();
  return result;
}

Dirichlet::Reactions Dirichlet::reactions(const Vector& load) const {
  if (moves()) load.update_ghosts();
  Reactions result;
  for (const auto& [entries, values] : moving_) result.push_back(entries.cloud->read(*space_, entries.slot, load));
  return result;
}

Vector Dirichlet::jump(const Vector& state, const FieldValues& at) const {
  Reactions gaps = reactions(state);
  for (std::size_t i = 0; i < moving_.size(); ++i) {
    std::ranges::transform(moving_[i].values.values(at), gaps[i], gaps[i].begin(), std::minus());
  }
  return scatter(gaps);
}

Vector Dirichlet::increment(const FieldValues& at) const {
  Reactions increments;
  for (const Moving& part : moving_) increments.push_back(part.values.increments(at));
  return scatter(increments);
}

void Dirichlet::add_transpose(Loads& loads, const FieldValues& at, const Reactions& reactions) const {
  for (std::size_t i = 0; i < moving_.size(); ++i) moving_[i].values.add_transpose(loads, at, reactions[i]);
}

void Dirichlet::add_curvature(Loads& loads, const FieldValues& at, const Reactions& reactions) const {
  for (std::size_t i = 0; i < moving_.size(); ++i) moving_[i].values.add_curvature(loads, at, reactions[i]);
}

void Dirichlet::check_pins(const Vector& residual, const Vector& load, Reporter& reporter) const {
  const Communicator& communicator = space_->mesh().communicator;
  const auto total = [&](const std::vector<double>& values) {
    return communicator.sum(
        std::accumulate(values.begin(), values.end(), 0.0, [](double sum, double x) { return sum + std::abs(x); }));
  };
  const double all = total(load.to_host());
  residual.update_ghosts();
  for (const Entries& pin : pins_) {
    const double carried = total(pin.cloud->read(*space_, pin.slot, residual));
    if (all == 0 || carried <= 1e-3 * all) continue;
    reporter.warning(fmt::format(
        "{}: this point carries {:.3g} % of the loads, so it does more than fix a level, and the state near it depends "
        "on the mesh; balance the sources and fluxes, or fix the state on faces",
        pin.origin, 100 * carried / all));
  }
}

}  // namespace infem
