#include <doctest/doctest.h>

#include <functional>

#include "cell_fields.hpp"
#include "mesh/families/facets.hpp"
#include "samples.hpp"

namespace infem::testing {
namespace {

using MeshMaker = std::function<std::shared_ptr<const Mesh>(const Communicator&)>;

/// Files, their refinements and boxes.
std::vector<std::pair<std::string, MeshMaker>> mesh_makers() {
  std::vector<std::pair<std::string, MeshMaker>> makers;
  const auto add_root = [&](const std::string& name, const RootMesh& root, int refinements) {
    makers.emplace_back(name, [=](const Communicator& ranks) { return make_mesh(root, refinements, ranks); });
  };
  for (const Sample& sample : samples()) add_root(sample.name, sample.root, 0);
  add_root("refined in 2D", curved(mixed_in_plane()), 1);
  add_root("refined in 3D", mixed_in_space(), 1);
  for (const bool simplices : {false, true}) {
    for (const Box& box : {Box{2, {3, 4, 1}, {}, {1, 2, 1}, simplices}, Box{3, {2, 2, 2}, {}, {1, 2, 3}, simplices}}) {
      makers.emplace_back("box", [=](const Communicator& ranks) { return make_mesh(box, ranks); });
    }
  }
  return makers;
}

CellField field_in(const Space& space, std::span<const double> values, std::int32_t cell) {
  CellField field{&space.element(cell), {}};
  for (const std::int32_t dof : space.cell_dofs[cell]) field.entries.push_back(values[dof]);
  return field;
}

/// The owned entries of a space, from those of each cell.
template <class InCell>
std::vector<double> from_cells(const Space& space, const InCell& in_cell) {
  std::vector<double> values(space.map->stored());
  for (std::int32_t cell = 0; cell < space.mesh->cell_count(); ++cell) {
    const std::vector<double> entries = in_cell(cell);
    for (std::size_t i = 0; i < entries.size(); ++i) values[space.cell_dofs[cell][i]] = entries[i];
  }
  return values;
}

/// The mirror image of a field for each of `sides_a`.
std::vector<CellField> images_of(const Facets& facets, const Space& space, std::vector<double> values) {
  values.resize(space.map->owned());
  values = space.mesh->communicator.gather_all(values);
  const auto target = make_broken_space(space.mesh, facets.mirror_order(space.order), space.components);
  std::vector<std::vector<double>> by_face;
  for (int face = 0; face < 2 * space.mesh->dimension; ++face) {
    const GlobalRows rows = facets.mirror(space, face);
    REQUIRE(std::ssize(rows.offsets) == target->map->owned() + 1);
    std::vector<double>& image = by_face.emplace_back(target->map->owned(), 0.0);
    for (std::size_t row = 0; row < image.size(); ++row) {
      for (auto i = rows.offsets[row]; i < rows.offsets[row + 1]; ++i)
        image[row] += rows.values[i] * values[rows.columns[i]];
    }
  }
  std::vector<CellField> images;
  for (const BoundaryFace& side : facets.sides_a()) images.push_back(field_in(*target, by_face[side.face], side.cell));
  return images;
}

std::vector<CellField> coordinate_images(const Facets& facets, const std::shared_ptr<const Mesh>& mesh) {
  const auto space = make_broken_space(mesh, mesh->geometry_order, mesh->dimension);
  return images_of(facets, *space,
                   from_cells(*space, [&](std::int32_t cell) { return coordinates_of(*mesh, cell).entries; }));
}

/// Where the `point_on_face` of each side a is on side b, as a cell of `whole`. The mirror only proposes it.
std::vector<CellPoint> places_on_side_b(const Facets& facets, const std::shared_ptr<const Mesh>& mesh,
                                        const Mesh& whole) {
  const auto constants = make_broken_space(mesh, 0, 1), linears = make_broken_space(mesh, 1, 3);
  const auto ids = images_of(facets, *constants, {mesh->cell_ids.begin(), mesh->cell_ids.end()});
  const auto references = images_of(facets, *linears, from_cells(*linears, [&](std::int32_t cell) {
                                      std::vector<double> entries;
                                      for (int axis = 0; axis < 3; ++axis) {
                                        for (const Point& node : linears->element(cell).nodes())
                                          entries.push_back(node[axis]);
                                      }
                                      return entries;
                                    }));
  std::vector<CellPoint> places;
  for (const auto& [cell, face, attribute] : facets.sides_a()) {
    const Point at = point_on_face(mesh->shape(cell), face);
    const auto id = static_cast<std::uint64_t>(ids[places.size()].entries[0]);
    const CellPoint b{static_cast<std::int32_t>(std::ranges::find(whole.cell_ids, id) - whole.cell_ids.begin()),
                      references[places.size()].value(at)};
    const auto rank_of = [](Shape shape, std::uint64_t of) { return std::pair(-Element::of(shape, 1).size(), of); };
    REQUIRE(b.cell < whole.cell_count());
    REQUIRE(rank_of(mesh->shape(cell), mesh->cell_ids[cell]) < rank_of(whole.shape(b.cell), id));
    REQUIRE(std::abs(distance_outside(whole.shape(b.cell), b.reference)) < 1e-13);
    REQUIRE(distance(coordinates_of(whole, b.cell).value(b.reference), coordinates_of(*mesh, cell).value(at)) < 1e-13);
    places.push_back(b);
  }
  return places;
}

/// Of the first component.
Point physical_gradient(const CellField& field, const CellField& coordinates, const Point& at) {
  const mesh_files::Jacobian slopes = field.slopes(at);
  return piola(Family::hcurl, coordinates.jacobian(at), {slopes[0][0], slopes[1][0], slopes[2][0]});
}

TEST_CASE("in a box the mirror is the reflection across the face") {
  const auto mesh = make_mesh(Box{3, {2, 2, 2}}, Communicator::self());
  const Facets facets(mesh);
  const auto space = make_broken_space(mesh, 2, 1);
  const std::vector<Point> points = space->node_coordinates();
  for (const auto& [cell, face, attribute] : facets.sides_a()) {
    const GlobalRows rows = facets.mirror(*space, face);
    const int axis = reference_faces(Shape::hexahedron)[face].axis();
    for (const std::int32_t row : space->cell_dofs[cell]) {
      Point reflected = points[row];
      reflected[axis] = 1 - reflected[axis];
      REQUIRE(rows.offsets[row + 1] == rows.offsets[row] + 1);
      CHECK(rows.values[rows.offsets[row]] == 1);
      CHECK(distance(points[rows.columns[rows.offsets[row]]], reflected) < 1e-14);
    }
  }
}

TEST_CASE("only prisms with crossed axes raise the order of images") {
  for (const auto& [name, root] : samples()) {
    const Facets facets(make_mesh(root, 0, Communicator::self()));
    CHECK(facets.mirror_order(0) == 0);
    CHECK(facets.mirror_order(2) == (name.ends_with("in 3D") ? 3 : 2));
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("on every facet, a mirror image has the value and the gradient of the other side") {
    for (const auto& named : mesh_makers()) {
      CAPTURE(named.first);
      const auto mesh = named.second(Communicator::world()), whole = named.second(Communicator::self());
      const Facets facets(mesh);
      std::int64_t sides = -std::ssize(whole->boundary);
      for (const CellBlock& block : whole->blocks) sides += block.count * std::ssize(reference_faces(block.shape));
      CHECK(2 * mesh->communicator.sum(std::ssize(facets.sides_a())) == sides);

      const std::vector<CellPoint> places = places_on_side_b(facets, mesh, *whole);
      const std::vector<CellField> coordinates = coordinate_images(facets, mesh);
      for (const auto& [make, order] : {std::pair(&make_broken_space, 3), std::pair(&make_space, 2)}) {
        const auto space = make(mesh, order, 2), whole_space = make(whole, order, 2);
        const auto images = images_of(facets, *space, keyed_values(space->keys(), *space->map));
        const std::vector<double> whole_values = keyed_values(whole_space->keys(), *whole_space->map);
        double worst_value = 0, worst_gradient = 0;
        for (std::size_t i = 0; i < places.size(); ++i) {
          const Point at = point_on_face(images[i].element->shape(), facets.sides_a()[i].face);
          const auto& [cell, there] = places[i];
          const CellField truth = field_in(*whole_space, whole_values, cell);
          worst_value = std::max(worst_value, distance(images[i].value(at), truth.value(there)));
          worst_gradient =
              std::max(worst_gradient, distance(physical_gradient(images[i], coordinates[i], at),
                                                physical_gradient(truth, coordinates_of(*whole, cell), there)));
        }
        CHECK(worst_value < 1e-13);
        CHECK(worst_gradient < 1e-11);
      }
    }
  }

  TEST_CASE("the two sides of every facet have the same tangential or normal trace") {
    for (const auto& named : mesh_makers()) {
      CAPTURE(named.first);
      const auto mesh = named.second(Communicator::world()), whole = named.second(Communicator::self());
      const Facets facets(mesh);
      const std::vector<CellPoint> places = places_on_side_b(facets, mesh, *whole);
      for (const Family family : {Family::hcurl, Family::hdiv}) {
        const VectorSpace space(mesh, family, 2), whole_space(whole, family, 2);
        const std::vector<double> unknowns = keyed_values(space.keys(), *space.map());
        const std::vector<double> whole_unknowns = keyed_values(whole_space.keys(), *whole_space.map());
        double worst_jump = 0;
        for (std::size_t i = 0; i < places.size(); ++i) {
          const auto& [cell, face, attribute] = facets.sides_a()[i];
          const Point at = point_on_face(mesh->shape(cell), face);
          const auto& [cell_b, at_b] = places[i];
          const Point b = piola(family, coordinates_of(*whole, cell_b).jacobian(at_b),
                                carrier_of(whole_space, whole_unknowns, cell_b).value(at_b));
          const double size = mesh_files::length(b);

          const mesh_files::Jacobian jacobian = coordinates_of(*mesh, cell).jacobian(at);
          const Point normal = piola(Family::hcurl, jacobian, reference_faces(mesh->shape(cell))[face].normal);
          const Point jump =
              mesh_files::difference(piola(family, jacobian, carrier_of(space, unknowns, cell).value(at)), b);
          const double trace = family == Family::hdiv ? std::abs(mesh_files::dot(normal, jump))
                                                      : mesh_files::length(mesh_files::cross(normal, jump));
          worst_jump = std::max(worst_jump, trace / mesh_files::length(normal) / size);
        }
        CHECK(worst_jump < 1e-12);
      }
    }
  }
}

}  // namespace
}  // namespace infem::testing
