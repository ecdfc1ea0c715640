// MFEM's own integrators, on its own mesh and numbering, are the truth here. Entries are matched by their place.
#include <doctest/doctest.h>

#include <mfem.hpp>

#include "device/instruction_set.hpp"
#include "support/forms.hpp"
#include "support/meshes.hpp"
#include "support/mfem_mesh.hpp"
#include "support/simplices.hpp"

namespace infem {
namespace {

double rough_function(const Point& p, int component) {
  return std::sin(7 * p[0] + 3 * p[1] * p[1] + component) * std::cos(5 * p[2] - p[1]);
}

using testing::to_mfem;

enum class Physics : std::uint8_t { diffusion, transport, elasticity };

/// A x by MFEM, for the interpolant x of `rough_function`, as a function that can be read at any node.
class MfemProduct {
 public:
  MfemProduct(mfem::Mesh mesh, int order, int degree, Physics physics)
      : mesh_(std::move(mesh)),
        collection_(order, mesh_.Dimension()),
        space_(&mesh_, &collection_, physics == Physics::elasticity ? mesh_.Dimension() : 1),
        product_(&space_) {
    const int dimension = mesh_.Dimension();
    mfem::FunctionCoefficient conductivity([](const mfem::Vector& x) { return std::exp(x[0] - 2 * x[1]); });
    mfem::ConstantCoefficient three(3);
    mfem::VectorFunctionCoefficient wind(dimension, [](const mfem::Vector& x, mfem::Vector& w) {
      w = 0.0;
      w[0] = 1 + x[1];
      w[1] = -x[0];
    });
    mfem::BilinearForm form(&space_);
    const auto ruled = [&](mfem::BilinearFormIntegrator* integrator, mfem::Geometry::Type geometry) {
      integrator->SetIntRule(&mfem::IntRules.Get(geometry, degree));
      return integrator;
    };
    const auto add = [&](auto* integrator) {
      form.AddDomainIntegrator(ruled(integrator, mesh_.GetElementGeometry(0)));
    };
    if (physics == Physics::elasticity) {
      add(new mfem::ElasticityIntegrator(three, conductivity));
    } else {
      add(new mfem::DiffusionIntegrator(conductivity));
      add(new mfem::MassIntegrator(three));
      form.AddBoundaryIntegrator(ruled(new mfem::BoundaryMassIntegrator(conductivity), mesh_.GetBdrElementGeometry(0)));
    }
    if (physics == Physics::transport) add(new mfem::ConvectionIntegrator(wind));
    form.Assemble();
    form.Finalize();

    mfem::FiniteElementSpace node_space(&mesh_, &collection_, dimension);
    mfem::GridFunction coordinates(&node_space);
    mesh_.GetNodes(coordinates);
    const int count = space_.GetNDofs();
    mfem::Vector x(space_.GetVSize());
    for (int node = 0; node < count; ++node) {
      Point point{};
      for (int axis = 0; axis < dimension; ++axis) point[axis] = coordinates[axis * count + node];
      for (int i = 0; i < space_.GetVDim(); ++i) x[i * count + node] = rough_function(point, i);
      nodes_.emplace_back(key(point), node);
    }
    std::ranges::sort(nodes_);
    form.Mult(x, product_);
  }

  double operator()(const Point& point, int component) const {
    const auto node = std::ranges::lower_bound(nodes_, std::pair(key(point) - 1e-11, 0));
    return product_[component * space_.GetNDofs() + node->second];
  }

 private:
  static double key(const Point& p) {
    return p[0] + std::numbers::pi * p[1] + std::numbers::e * std::numbers::sqrt2 * p[2];
  }

  mfem::Mesh mesh_;
  mfem::H1_FECollection collection_;
  mfem::FiniteElementSpace space_;
  mfem::GridFunction product_;
  std::vector<std::pair<double, int>> nodes_;
};

/// Checks the stored operator and the fused pass, with each instruction set.
void check_product(const std::shared_ptr<const Mesh>& mesh, const mfem::Mesh& twin, int order, int degree,
                   Physics physics) {
  CAPTURE(mesh->dimension);
  CAPTURE(order);
  CAPTURE(degree);
  std::string cells = "exp(x - 2*y) * inner(grad(u), grad(test(u))) + 3*u*test(u)";
  std::string faces = "exp(x - 2*y) * u * test(u)";
  if (physics == Physics::transport) cells += " + ((1 + y)*grad(u)[0] - x*grad(u)[1]) * test(u)";
  if (physics == Physics::elasticity) {
    cells = "2*exp(x - 2*y) * inner(sym(grad(u)), sym(grad(test(u)))) + 3*div(u)*div(test(u))";
    faces = "0";
  }
  const testing::OneField field(mesh, order, physics == Physics::elasticity ? mesh->dimension : 1);
  const MfemProduct truth(mfem::Mesh(twin), order, degree, physics);
  const Vector expected = field.interpolate(std::cref(truth));
  const Vector x = field.interpolate(rough_function);
  const BilinearForm stored = field.bilinear(cells, faces, degree);
  const LinearForm fused(field.integrals(cells, faces, degree), field.spaces, "test(u)");
  CHECK(stored.pattern()->is_symmetric() == (physics != Physics::transport));
  for (const InstructionSet set : {InstructionSet::portable, InstructionSet::avx2, InstructionSet::avx512}) {
    if (set > widest_instruction_set()) continue;
    use_instruction_set(set);
    CHECK(testing::relative_difference(testing::product(stored.at({}), x), expected) < 1e-12);
    CHECK(testing::relative_difference(fused.evaluate({{"u", &x}}), expected) < 1e-12);
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("on a box, operators equal MFEM's for every order and for rules of too few to too many points") {
    // Rows of 17 cells give whole batches of neighbours, mixed batches and a partial one.
    const auto square = make_mesh(Box{2, {17, 3, 1}, {}, {1, 0.7, 1}}, Communicator::world());
    const auto cube = make_mesh(Box{3, {17, 1, 2}, {}, {1, 0.2, 0.3}}, Communicator::world());
    const auto square_twin = mfem::Mesh::MakeCartesian2D(17, 3, mfem::Element::QUADRILATERAL, true, 1, 0.7);
    const auto cube_twin = mfem::Mesh::MakeCartesian3D(17, 1, 2, mfem::Element::HEXAHEDRON, 1, 0.2, 0.3);
    for (int order = 1; order <= 4; ++order) {
      for (const int extra : {-1, 0, 2, 7})
        check_product(square, square_twin, order, 2 * order + extra, Physics::diffusion);
      for (const int extra : {0, 2}) check_product(cube, cube_twin, order, 2 * order + extra, Physics::diffusion);
    }
    check_product(cube, cube_twin, 1, 6, Physics::diffusion);
    check_product(square, square_twin, 2, 5, Physics::transport);
    check_product(cube, cube_twin, 2, 4, Physics::elasticity);
  }

  TEST_CASE("on distorted cells with shuffled vertices, operators equal MFEM's") {
    for (const int dimension : {2, 3}) {
      const RootMesh root = testing::distorted_mesh(dimension, dimension == 2 ? 5 : 2);
      const auto mesh = make_mesh(root, 0, Communicator::world());
      for (int order = 1; order <= 4; ++order)
        check_product(mesh, to_mfem(root), order, 2 * order + 2, Physics::transport);
      check_product(mesh, to_mfem(root), 2, 6, Physics::elasticity);
    }
  }

  TEST_CASE("on triangles and tetrahedra, operators equal MFEM's, with their rules condensed or not") {
    for (const Box& box : {Box{2, {5, 4, 1}, {}, {3, 2, 1}}, Box{3, {3, 2, 2}, {}, {0.3, 0.2, 0.1}}}) {
      const RootMesh root = testing::distorted_simplices(box);
      const auto mesh = make_mesh(root, 0, Communicator::world());
      for (int order = 1; order <= 3; ++order) {
        for (const Physics physics : {Physics::diffusion, Physics::transport, Physics::elasticity})
          check_product(mesh, to_mfem(root), order, 6, physics);
      }
      for (const int degree : {1, 2}) check_product(mesh, to_mfem(root), 2, degree, Physics::transport);
    }
  }
}

}  // namespace
}  // namespace infem
