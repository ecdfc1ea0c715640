#include "model/field_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/errors.hpp"

namespace infem {
namespace {

std::vector<CoordinateFunction> component_functions(const Space& space, const FieldValue& value) {
  if (std::cmp_not_equal(value.components.size(), space.components)) {
    throw InputError(fmt::format("{}: the value has {} components, and the field {}", value.origin,
                                 value.components.size(), space.components));
  }
  std::vector<CoordinateFunction> functions;
  functions.reserve(value.components.size());
  for (const form::Expr& component : value.components)
    functions.emplace_back(component, space.mesh->dimension, value.origin);
  return functions;
}

std::string list_groups(const Mesh& mesh) {
  std::string list;
  for (const FaceGroup& group : mesh.face_groups) {
    const std::string number = group.number ? std::to_string(*group.number) : "";
    list +=
        group.name.empty() ? number : fmt::format("\"{}\"{}", group.name, number.empty() ? "" : " (" + number + ")");
    list += ", ";
  }
  return list + "\"all\"";
}

std::set<int> named_attributes(const Mesh& mesh, const BoundarySelection& selection) {
  std::set<int> attributes;
  for (const std::string& name : selection.on) {
    if (name == "all") continue;
    const auto group = std::ranges::find_if(mesh.face_groups, [&](const FaceGroup& candidate) {
      return (!name.empty() && candidate.name == name) ||
             (candidate.number && std::to_string(*candidate.number) == name);
    });
    if (group == mesh.face_groups.end()) {
      throw InputError(
          fmt::format("{}: the mesh has no boundary \"{}\"; it has {}", selection.origin, name, list_groups(mesh)));
    }
    if (group->has_interior_faces) {
      throw InputError(
          fmt::format("{}: \"{}\" has faces inside the mesh; conditions there are not supported by this version",
                      selection.origin, name));
    }
    if (group->attributes.empty()) {
      throw InputError(fmt::format("{}: the boundary \"{}\" has no faces; the mesh has {}", selection.origin, name,
                                   list_groups(mesh)));
    }
    attributes.insert(group->attributes.begin(), group->attributes.end());
  }
  return attributes;
}

/// A prescribed value, and which condition gave it.
struct Prescribed {
  int condition = -1;
  double value = 0;
};

void prescribe(const Space& space, const Domain& faces, int condition, std::vector<CoordinateFunction>& functions,
               std::vector<Prescribed>& entries) {
  for (const auto& set : faces) {
    const Element& element = Element::of(set->shape, space.order);
    const auto shape_values = space.mesh->shape_values(set->shape, element.nodes());
    for (const int node : element.nodes_on_face(set->face)) {
      for (const std::int32_t cell : set->cells) {
        const Point point = space.mesh->point(cell, shape_values[node]);
        for (int component = 0; component < space.components; ++component) {
          entries[space.cell_dofs[cell][component * element.size() + node]] = {condition, functions[component](point)};
        }
      }
    }
  }
}

/// For each owned entry, the mean of the prescribed values of its component, or 0.
std::vector<double> mean_values(const Space& space, const std::vector<Prescribed>& entries) {
  std::vector<double> sums(space.components, 0.0);
  std::vector<double> counts(space.components, 0.0);
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    if (entries[dof].condition < 0) continue;
    sums[space.component_of_owned(dof)] += entries[dof].value;
    ++counts[space.component_of_owned(dof)];
  }
  space.mesh->communicator.sum_in_place(sums);
  space.mesh->communicator.sum_in_place(counts);
  std::vector<double> values(space.map->owned());
  for (std::int32_t dof = 0; dof < space.map->owned(); ++dof) {
    const int component = space.component_of_owned(dof);
    values[dof] = sums[component] / std::max(1.0, counts[component]);
  }
  return values;
}

}  // namespace

std::string format_point(const Point& point, int dimension) {
  return fmt::format("({:.12g})", fmt::join(point.begin(), point.begin() + dimension, ", "));
}

CoordinateFunction::CoordinateFunction(const form::Expr& expression, int dimension, std::string origin)
    : tape_(form::compile({&expression, 1})),
      slots_(tape_.slot_count()),
      dimension_(dimension),
      origin_(std::move(origin)) {
  if (std::ranges::any_of(tape_.inputs,
                          [](const auto& input) { return input.kind != form::Symbol::Kind::coordinate; })) {
    throw InputError(origin_ + ": this expression may hold only the coordinates");
  }
}

double CoordinateFunction::operator()(const Point& point) {
  for (std::size_t i = 0; i < tape_.inputs.size(); ++i) slots_[i] = point[tape_.inputs[i].component];
  form::evaluate(tape_, slots_);
  const double value = slots_[tape_.first_output()];
  if (!std::isfinite(value)) {
    throw InputError(fmt::format("{}: the value at {} is {}; it must be finite there", origin_,
                                 format_point(point, dimension_), value));
  }
  return value;
}

Vector interpolate(const FieldSpace& space, const FieldValue& value) {
  std::vector<CoordinateFunction> functions = component_functions(space.space(), value);
  if (std::ranges::all_of(value.components, &form::Expr::is_zero)) return Vector(space.layout());
  const std::vector<Point> points = space.space().node_coordinates();
  std::vector<double> values(space.layout()->map().owned());
  space.mesh().communicator.agree_on_errors([&] {
    for (std::int32_t dof = 0; std::cmp_less(dof, values.size()); ++dof) {
      values[dof] = functions[space.space().component_of_owned(dof)](points[dof]);
    }
  });
  return Vector::from_host(space.layout(), values);
}

std::vector<BoundaryFace> select_faces(const Mesh& mesh, const BoundarySelection& selection) {
  const std::set<int> attributes = named_attributes(mesh, selection);
  const bool all = std::ranges::count(selection.on, "all") > 0;
  CoordinateFunction condition(selection.where.value_or(1), mesh.dimension, selection.origin);
  std::vector<BoundaryFace> faces;
  mesh.communicator.agree_on_errors([&] {
    for (const BoundaryFace& face : mesh.boundary) {
      if (!all && !attributes.contains(face.attribute)) continue;
      const Shape shape = mesh.shape(face.cell);
      const Point centre = reference_faces(shape)[face.face].centre();
      if (selection.where && condition(mesh.point(face.cell, mesh.shape_values(shape, {&centre, 1}).front())) == 0)
        continue;
      faces.push_back(face);
    }
  });
  if (!mesh.communicator.any(!faces.empty())) {
    throw InputError(fmt::format("{}: this selects no face{}; the mesh spans {} to {} and has the boundaries {}",
                                 selection.origin, selection.where ? ", since no face's centre meets `where`" : "",
                                 format_point(mesh.lower, mesh.dimension), format_point(mesh.upper, mesh.dimension),
                                 list_groups(mesh)));
  }
  return faces;
}

DirichletData apply_conditions(const FieldSpace& space, const std::vector<DirichletCondition>& conditions,
                               const std::optional<FieldValue>& guess) {
  const IndexMap& map = space.layout()->map();
  std::vector<Prescribed> entries(map.stored());
  std::vector<BoundaryFace> fixed;
  int number = 0;
  for (const DirichletCondition& condition : conditions) {
    const std::vector<BoundaryFace> faces = select_faces(space.mesh(), condition.faces);
    std::vector<CoordinateFunction> functions = component_functions(space.space(), condition.value);
    map.communicator().agree_on_errors(
        [&] { prescribe(space.space(), face_domain(space.mesh(), faces), number++, functions, entries); });
    fixed.insert(fixed.end(), faces.begin(), faces.end());
  }
  map.merge_copies(entries, [](Prescribed a, Prescribed b) { return b.condition > a.condition ? b : a; });
  std::vector<double> values = guess ? interpolate(space, *guess).to_host() : mean_values(space.space(), entries);
  for (std::int32_t dof = 0; dof < map.owned(); ++dof) {
    if (entries[dof].condition >= 0) values[dof] = entries[dof].value;
  }
  return {std::make_shared<Constraints>(space, FixedFaces(space.space().components, fixed)),
          Vector::from_host(space.layout(), values)};
}

}  // namespace infem
