#include <doctest/doctest.h>

#include <set>

#include "mfem_twin.hpp"

namespace infem::testing {
namespace {

/// With as many unknowns as MFEM has, a space that holds a random function of MFEM's is the same space.
void check_is_mfems_space(const RootMesh& root, Family family, int order, double tolerance) {
  CAPTURE(std::string(name_of(family)));
  CAPTURE(order);
  mfem::Mesh twin = mfem_twin(root);
  const MfemFunction truth(twin, family, order, root.dimension, order);
  const auto mesh = make_mesh(root, 0, Communicator::world());
  const VectorSpace space(mesh, family, order);
  CHECK(space.map()->global_size() == truth.space().GetVSize());
  const std::vector<double> unknowns = truth.unknowns(space);
  const Point inside = {0.13, 0.31, root.dimension == 3 ? 0.22 : 0};
  for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
    const Point expected = truth.value(mesh->cell_ids[cell], inside);
    const Point found =
        piola(family, coordinates_of(*mesh, cell).jacobian(inside), carrier_of(space, unknowns, cell).value(inside));
    CHECK(distance(found, expected) < tolerance * mesh_files::length(expected));
  }
}

/// The size of the tangential or normal trace of each of the cell's functions, at one point of a face.
std::vector<double> trace_sizes(const VectorSpace& space, std::int32_t cell, int face) {
  const Shape shape = space.mesh()->shape(cell);
  const std::vector<double> shapes = Element::of(shape, space.order()).values(point_on_face(shape, face));
  std::vector<Point> values(space.cell_dofs()[cell].size(), Point{});
  for (const auto& [entry, function, value] : space.basis(cell)) {
    values[function][entry / shapes.size()] += value * shapes[entry % shapes.size()];
  }
  std::vector<double> sizes;
  const Point& normal = reference_faces(shape)[face].normal;
  for (const Point& value : values) {
    sizes.push_back(space.family() == Family::hdiv ? std::abs(mesh_files::dot(normal, value))
                                                   : mesh_files::length(mesh_files::cross(normal, value)));
  }
  return sizes;
}

TEST_CASE("the unknowns on a face are those whose functions have a trace there") {
  for (const RootMesh& root : {mixed_in_plane(), mixed_in_space()}) {
    const auto mesh = make_mesh(root, 0, Communicator::self());
    for (const Family family : {Family::hcurl, Family::hdiv}) {
      const VectorSpace space(mesh, family, 3);
      for (const auto& [shape, cell, count] : mesh->blocks) {
        CHECK(std::ranges::is_sorted(space.basis(cell), {}, &BasisEntry::carrier_entry));
        for (int face = 0; face < std::ssize(reference_faces(shape)); ++face) {
          std::vector<int> with_trace;
          for (int function = 0; const double size : trace_sizes(space, cell, face)) {
            if (size > 1e-11) with_trace.push_back(function);
            ++function;
          }
          CHECK(with_trace == space.unknowns_on_face(shape, face));
        }
      }
    }
  }
}

TEST_CASE("high orders are MFEM's too") {
  for (const Family family : {Family::hcurl, Family::hdiv}) {
    check_is_mfems_space(mixed_in_plane(), family, highest_family_order, 1e-11);
    check_is_mfems_space(mixed_in_space(), family, 5, 1e-11);
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("H(curl) and H(div) are MFEM's spaces on cells of every shape and orientation") {
    for (const Sample& sample : samples()) {
      CAPTURE(sample.name);
      for (const Family family : {Family::hcurl, Family::hdiv}) {
        for (int order = 1; order <= 3; ++order) check_is_mfems_space(sample.root, family, order, 1e-12);
      }
    }
  }

  TEST_CASE("the key of an unknown names the same function on any ranks") {
    const auto check = [](const auto& make) {
      const auto mesh = make(Communicator::world()), whole = make(Communicator::self());
      for (const Family family : {Family::hcurl, Family::hdiv}) {
        const VectorSpace space(mesh, family, 2), whole_space(whole, family, 2);
        const std::vector<std::uint64_t> keys = mesh->communicator.gather_all(space.keys());
        CHECK(std::ssize(std::set(keys.begin(), keys.end())) == whole_space.map()->global_size());
        const std::vector<double> values = keyed_values(space.keys(), *space.map());
        const std::vector<double> whole_values = keyed_values(whole_space.keys(), *whole_space.map());
        int differences = 0;
        for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
          const auto same = std::ranges::find(whole->cell_ids, mesh->cell_ids[cell]) - whole->cell_ids.begin();
          differences += carrier_of(space, values, cell).entries !=
                         carrier_of(whole_space, whole_values, static_cast<std::int32_t>(same)).entries;
        }
        CHECK(differences == 0);
      }
    };
    check([](const Communicator& ranks) { return make_mesh(mixed_in_space(), 1, ranks); });
    check([](const Communicator& ranks) { return make_mesh(Box{2, {5, 4, 1}}, ranks); });
    check([](const Communicator& ranks) { return make_mesh(Box{3, {2, 2, 2}, {}, {1, 1, 1}, true}, ranks); });
  }
}

}  // namespace
}  // namespace infem::testing
