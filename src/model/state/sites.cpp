#include "model/state/sites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "mesh/files/point_algebra.hpp"
#include "model/given/field_values.hpp"
#include "model/points/locate.hpp"

namespace infem {

std::vector<Site> sites_on(const Space& space, const std::vector<BoundaryFace>& faces, int component) {
  std::vector<Site> sites;
  for (const auto& set : face_domain(*space.mesh, faces)) {
    const Element& element = Element::of(set->shape, space.order);
    for (const int node : element.nodes_on_face(set->face)) {
      for (const std::int32_t cell : set->cells) {
        sites.push_back({space.cell_dofs[cell][component * element.size() + node], {cell, element.nodes()[node]}});
      }
    }
  }
  return sites;
}

std::vector<Site> sites_in_cells(const Space& space, int component) {
  std::vector<Site> sites;
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    const Element& element = space.element(cell);
    for (int node = 0; node < element.size(); ++node) {
      sites.push_back({space.cell_dofs[cell][component * element.size() + node], {cell, element.nodes()[node]}});
    }
  }
  return sites;
}

std::vector<Site> sites_on(const VectorSpace& space, const std::vector<BoundaryFace>& faces, bool of_normal_part) {
  std::vector<Site> sites;
  for (const auto& [cell, face, attribute] : faces) {
    const Shape shape = space.mesh()->shape(cell);
    const std::vector<Functional> functionals = space.functionals(cell);
    for (const int unknown : space.unknowns_on_face(shape, face)) {
      const Functional& functional = functionals[unknown];
      Point weights = space.physical_direction(cell, functional);
      if (of_normal_part) {
        const double outwards = mesh_files::dot(functional.direction, reference_faces(shape)[face].normal);
        weights = {std::copysign(mesh_files::length(weights), outwards), 0, 0};
      }
      sites.push_back({space.cell_dofs()[cell][unknown], {cell, functional.at}, weights});
    }
  }
  return sites;
}

std::vector<Site> sites_in_cells(const VectorSpace& space) {
  std::vector<Site> sites;
  for (std::int32_t cell = 0; cell < space.mesh()->cell_count(); ++cell) {
    for (int unknown = 0; const Functional& functional : space.functionals(cell)) {
      sites.push_back(
          {space.cell_dofs()[cell][unknown++], {cell, functional.at}, space.physical_direction(cell, functional)});
    }
  }
  return sites;
}

std::vector<Site> pinned_sites(const Space& space, const DirichletCondition& condition, Reporter& reporter) {
  const Mesh& mesh = *space.mesh;
  const auto distance = [](const Point& a, const Point& b) { return mesh_files::length(mesh_files::difference(a, b)); };
  std::vector<Site> sites;
  std::vector<Point> moved;
  for (const LocatedPoint& point : place_points(mesh, {{*condition.pin}, {condition.faces.origin}}).owned) {
    const Element& element = space.element(point.cell);
    const std::vector<Point>& corners = Element::of(element.shape(), 1).nodes();
    const std::vector<double> weights = Element::of(element.shape(), 1).values(point.reference);
    const auto nearest = std::ranges::max_element(weights) - weights.begin();
    const auto node =
        std::ranges::min_element(element.nodes(), {}, [&](const Point& a) { return distance(a, corners[nearest]); });
    for (int component = 0; component < space.components; ++component) {
      const auto entry = component * element.size() + (node - element.nodes().begin());
      sites.push_back({space.cell_dofs[point.cell][entry], {point.cell, *node}});
    }
    if (space.order == 0 || weights[nearest] < 1 - 1e-6) {
      moved.push_back(ReferencePoint(element.shape(), *node).in(mesh, point.cell));
    }
  }
  for (const Point& node : mesh.communicator.gather_all(moved)) {
    reporter.note(fmt::format("{}: the state is fixed at the nearest {}, {}", condition.faces.origin,
                              space.order == 0 ? "centre of a cell" : "vertex", format_point(node, mesh.dimension)));
  }
  return sites;
}

std::vector<double> values_at(const ModelMesh& mesh, const std::vector<Site>& sites, const FieldValue& value) {
  CellFunction function = mesh.function(value);
  std::map<std::pair<Shape, Point>, ReferencePoint> points;
  std::vector<double> values;
  values.reserve(sites.size());
  mesh.mesh().communicator.agree_on_errors([&] {
    for (const auto& [dof, place, weights] : sites) {
      const Shape shape = mesh.mesh().shape(place.cell);
      const ReferencePoint& point = points.try_emplace({shape, place.reference}, shape, place.reference).first->second;
      const std::span<const double> given = function.finite(place.cell, point);
      values.push_back(std::inner_product(given.begin(), given.end(), weights.begin(), 0.0));
    }
  });
  return values;
}

std::vector<double> owned_values(const ModelMesh& mesh, const FieldUnknowns& field, const FieldValue& value) {
  if (field.is_its_carrier()) return nodal_values(mesh, field.carrier()->space(), value);
  require_components(value, mesh.mesh().dimension);
  std::vector<double> values(field.layout()->map().stored(), 0.0);
  const std::vector<Site> sites = sites_in_cells(*field.vector_space());
  for (std::size_t i = 0; const double unknown : values_at(mesh, sites, value)) values[sites[i++].dof] = unknown;
  values.resize(field.layout()->map().owned());
  return values;
}

}  // namespace infem
