#include <doctest/doctest.h>

#include "mesh/files/point_algebra.hpp"
#include "mesh/mesh_source.hpp"
#include "mfem_truth.hpp"
#include "support/meshes.hpp"
#include "support/simplices.hpp"

namespace infem {
namespace {

using namespace testing;

/// A quadrilateral between triangles. In 3D they are drawn out into a hexahedron and prisms, with tetrahedra on those.
RootMesh mixed_mesh(int dimension) {
  RootMesh mesh;
  mesh.dimension = dimension;
  mesh.vertices = {{1, 1, 0}, {0, 0, 0}, {2.1, 0.4, 0}, {0, 1.2, 0}, {1, 0, 0}, {0.4, 2, 0}, {1.9, 1.6, 0}};
  mesh.cells = {{Shape::triangle, {4, 2, 0}},
                {Shape::quadrilateral, {0, 3, 1, 4}},
                {Shape::triangle, {5, 3, 0}},
                {Shape::triangle, {2, 6, 0}}};
  if (dimension == 2) return mesh;
  const auto lifted = static_cast<std::int32_t>(mesh.vertices.size()), apex = 2 * lifted;
  for (std::int32_t vertex = 0; vertex < lifted; ++vertex) {
    mesh.vertices.push_back({mesh.vertices[vertex][0], mesh.vertices[vertex][1], 1 + 0.03 * vertex});
  }
  mesh.vertices.push_back({1.1, 1, 2});
  for (auto [shape, corners] : std::exchange(mesh.cells, {})) {
    const int count = shape == Shape::triangle ? 3 : 4;
    for (int i = 0; i < count; ++i) corners[count + i] = corners[i] + lifted;
    mesh.cells.push_back({count == 3 ? Shape::prism : Shape::hexahedron, corners});
    if (count == 3) mesh.cells.push_back({Shape::tetrahedron, {corners[3], corners[4], corners[5], apex}});
  }
  return mesh;
}

std::vector<RootMesh> sample_roots() {
  return {mixed_mesh(2), mixed_mesh(3), distorted_mesh(3, 2), distorted_simplices({3, {2, 2, 2}})};
}

mesh_files::Jacobian inverse_at(const Mesh& mesh, std::int32_t cell, const Point& reference) {
  return mesh.inverse_jacobian(cell, Element::of(mesh.shape(cell), mesh.geometry_order).gradients(reference));
}

/// As the integral of x n_x over the boundary, by a rule that is exact for straight cells.
double enclosed_volume(const Mesh& mesh) {
  double volume = 0;
  for (const auto& [cell, face, attribute] : mesh.boundary) {
    const Quadrature rule = make_quadrature(mesh.shape(cell), 3, face);
    for (std::size_t i = 0; i < rule.points.size(); ++i) {
      const auto inverse = inverse_at(mesh, cell, rule.points[i]);
      const Point normal = mesh_files::tangent(inverse, reference_faces(mesh.shape(cell))[face].normal);
      volume +=
          rule.weights[i] * point_in(mesh, cell, rule.points[i])[0] * normal[0] / mesh_files::determinant(inverse);
    }
  }
  return mesh.communicator.sum(volume);
}

/// The largest distance between the places that the cells of all ranks give one entry.
double disagreement(const Space& space) {
  std::vector<Point> points = space.node_coordinates();
  space.map->update_ghosts(points);
  double worst = 0;
  for (const CellBlock& block : space.mesh->blocks) {
    const auto values = space.mesh->shape_values(block.shape, Element::of(block.shape, space.order).nodes());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (std::size_t entry = 0; const std::int32_t dof : space.cell_dofs[cell]) {
        worst = std::max(worst, gap(space.mesh->point(cell, values[entry++ % values.size()]), points[dof]));
      }
    }
  }
  return worst;
}

TEST_CASE("tetrahedra do not degenerate under refinement") {
  RootMesh root;
  root.dimension = 3;
  root.vertices = {{0, 0, 0}, {1, 0.1, 0}, {0.7, 1, 0}, {0.2, 0.4, 0.6}};
  root.cells = {{Shape::tetrahedron, {0, 1, 2, 3}}};
  std::vector<double> longest_edges;  // the finest first, each scaled to the root; all cells have the same volume
  for (auto mesh = make_mesh(root, 4, Communicator::self()); mesh; mesh = mesh->coarser) {
    double longest = 0;
    for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
      for (const std::int32_t from : mesh->cell_nodes[cell]) {
        for (const std::int32_t to : mesh->cell_nodes[cell])
          longest = std::max(longest, gap(mesh->nodes[from], mesh->nodes[to]));
      }
    }
    longest_edges.push_back(longest * std::cbrt(mesh->cell_count()));
  }
  CHECK(longest_edges[0] <= longest_edges[3] * (1 + 1e-12));
}

TEST_SUITE("parallel") {
  TEST_CASE("a root mesh has the cells, the boundary and the spaces that MFEM finds in the whole of it") {
    for (const RootMesh& root : sample_roots()) check_against_mfem(make_mesh(root, 0, Communicator::world()), root);
  }

  TEST_CASE("a refinement fills its root, and has as many faces and entries as MFEM's") {
    for (const RootMesh& root : sample_roots()) {
      const int times = root.cells.size() < 8 ? 2 : 1;
      const auto mesh = make_mesh(root, times, Communicator::world());
      check_children(*mesh);
      mfem::Mesh whole = to_mfem(root);
      double volume = 0;
      for (int cell = 0; cell < whole.GetNE(); ++cell) {
        mfem::ElementTransformation& map = *whole.GetElementTransformation(cell);
        for (const mfem::IntegrationPoint& point : mfem::IntRules.Get(map.GetGeometryType(), 4)) {
          map.SetIntPoint(&point);
          volume += point.weight * map.Weight();
        }
      }
      CHECK(enclosed_volume(*mesh) == doctest::Approx(volume).epsilon(1e-12));
      int mirrored = 0;
      for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
        if (mesh_files::determinant(inverse_at(*mesh, cell, reference_centre(mesh->shape(cell)))) <= 0) ++mirrored;
      }
      CHECK(mirrored == 0);

      for (int time = 0; time < times; ++time) whole.UniformRefinement();
      CHECK(mesh->communicator.sum(std::ssize(mesh->boundary)) == whole.GetNBE());
      for (int order = 1; order <= 4; ++order) {
        const auto space = make_space(mesh, order, 2);
        const mfem::H1_FECollection collection(order, root.dimension);
        const int nodes = mfem::FiniteElementSpace(&whole, &collection).GetVSize();
        CHECK(space->map->global_size() == 2 * nodes);
        CHECK(MeshSource(std::make_shared<RootMesh>(root), times).node_count(order) == nodes);
        CHECK(disagreement(*space) < 1e-14);
      }
    }
  }

  TEST_CASE("a refined cell has the same id and corners on any ranks") {
    const RootMesh root = distorted_simplices({3, {2, 1, 1}});
    const auto mesh = make_mesh(root, 2, Communicator::world()), whole = make_mesh(root, 2, Communicator::self());
    int differences = 0;
    for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
      const auto same = std::ranges::lower_bound(whole->cell_ids, mesh->cell_ids[cell]) - whole->cell_ids.begin();
      const auto matches = [&](std::int32_t own, std::int32_t other) {
        return mesh->nodes[own] == whole->nodes[other];
      };
      if (!std::ranges::equal(mesh->cell_nodes[cell], whole->cell_nodes[static_cast<std::int32_t>(same)], matches))
        ++differences;
    }
    CHECK(differences == 0);
  }
}

}  // namespace
}  // namespace infem
