#include "infem/mfem.hpp"

#include "api_fields/support.hpp"

namespace fields_test {
namespace {

void bend(const mfem::Vector& from, mfem::Vector& to) {
  to = from;
  to[0] += std::sin(2 * from[1]) / 7;
  to[1] += from[0] * from[0] / 3 + 1000.0 / 3;  // digits that a short print would lose
}

/// With the attributes 1 and 2 on either side of x = 1/2.
mfem::Mesh marked(mfem::Mesh mesh, int order, int basis = mfem::BasisType::GaussLobatto) {
  mfem::Vector centre;
  for (int cell = 0; cell < mesh.GetNE(); ++cell) {
    mesh.GetElementCenter(cell, centre);
    mesh.SetAttribute(cell, centre[0] < 0.5 ? 1 : 2);
  }
  mesh.SetAttributes();
  if (basis != mfem::BasisType::GaussLobatto) {
    auto* const collection = new mfem::H1_FECollection(order, mesh.Dimension(), basis);
    mesh.SetNodalFESpace(new mfem::FiniteElementSpace(&mesh, collection, mesh.Dimension()));
    mesh.GetNodes()->MakeOwner(collection);  // which then owns the space too
  } else if (order > 1) {
    mesh.SetCurvature(order);
  }
  mesh.Transform(bend);
  return mesh;
}

/// A mesh loses them when it is moved.
void name_sets(mfem::Mesh& mesh) {
  mesh.attribute_sets.SetAttributeSet("stiff rock", mfem::Array<int>({2}));
  mesh.bdr_attribute_sets.SetAttributeSet("fixed", mfem::Array<int>({1, 4}));
}

constexpr int degree = 8;

/// MFEM's solution at some points, which are appended to `points`.
Numbers solve_with_mfem(mfem::Mesh& mesh, Array& points) {
  const mfem::H1_FECollection collection(2, mesh.Dimension());
  mfem::FiniteElementSpace space(&mesh, &collection);
  mfem::Array<int> fixed;
  space.GetEssentialTrueDofs(mesh.bdr_attribute_sets.GetAttributeSetMarker("fixed"), fixed);
  mfem::Vector by_attribute({1.0, 5.0});
  mfem::PWConstCoefficient conductivity(by_attribute);
  mfem::ConstantCoefficient one(1);
  const mfem::IntegrationRule& rule = mfem::IntRules.Get(mesh.GetElementGeometry(0), degree);
  mfem::BilinearForm stiffness(&space);
  stiffness.AddDomainIntegrator(new mfem::DiffusionIntegrator(conductivity, &rule));
  stiffness.Assemble();
  mfem::LinearForm load(&space);
  load.AddDomainIntegrator(new mfem::DomainLFIntegrator(one, &rule));
  load.AddBoundaryIntegrator(new mfem::BoundaryLFIntegrator(one, 0, degree));
  load.Assemble();
  mfem::GridFunction solution(&space);
  solution = 0;
  mfem::SparseMatrix matrix;
  mfem::Vector unknowns, right_side, place;
  stiffness.FormLinearSystem(fixed, solution, load, matrix, unknowns, right_side);
  mfem::CG(matrix, right_side, unknowns, -1, 2000, 1e-28, 0);
  stiffness.RecoverFEMSolution(unknowns, load, solution);

  Numbers values;
  mfem::IntegrationPoint inside{};
  inside.Set3(0.2, 0.3, mesh.Dimension() == 3 ? 0.1 : 0);
  for (int cell = 0; cell < mesh.GetNE(); ++cell) {
    mesh.GetElementTransformation(cell)->Transform(inside, place);
    points.values.insert(points.values.end(), place.begin(), place.end());
    values.push_back(solution.GetValue(cell, inside));
  }
  points.shape = {values.size(), static_cast<std::size_t>(mesh.Dimension())};
  return values;
}

/// A flux through all outer faces would show any that lie between the ranks' parts.
Numbers solve_with_infem(const Mesh& mesh, const Array& points) {
  Definition definition = on_mesh(mesh, {.order = 2});
  definition.pde = Pde{.residual = "k*inner(grad(u), grad(test(u))) - exp(m)*test(u)",
                       .quadrature_degree = degree,
                       .define = Named{{"k", Named{{"1", 1}, {"stiff rock", 5}}}},
                       .boundary = Term{.on = "all", .residual = "-test(u)"},
                       .dirichlet = Dirichlet{.on = "fixed", .value = 0}};
  const Problem problem(definition, all_ranks);
  return problem.evaluate("u", points, {}, problem.forward(problem.interpolate(0))).values;
}

mfem::Mesh square(mfem::Element::Type type) { return mfem::Mesh::MakeCartesian2D(4, 3, type); }

}  // namespace

TEST_SUITE_BEGIN("parallel");

TEST_CASE("Poisson's equation on MFEM's mesh has MFEM's solution") {
  using mfem::Element;
  std::vector<mfem::Mesh> meshes;
  meshes.push_back(marked(square(Element::TRIANGLE), 1));
  meshes.push_back(marked(square(Element::QUADRILATERAL), 3));
  meshes.push_back(marked(square(Element::TRIANGLE), 3, mfem::BasisType::ClosedUniform));
  meshes.push_back(marked(square(Element::QUADRILATERAL), 2));
  meshes.back().SetCurvature(2, true);
  meshes.push_back(marked(mfem::Mesh::MakeCartesian3D(2, 2, 2, Element::HEXAHEDRON), 2));
  meshes.push_back(marked(mfem::Mesh::MakeCartesian3D(2, 2, 1, Element::TETRAHEDRON), 3));
  meshes.push_back(marked(mfem::Mesh::MakeCartesian3D(2, 1, 1, Element::TETRAHEDRON), 3));
  meshes.back().UniformRefinement();
  meshes.push_back(marked(mfem::Mesh::MakeCartesian3D(2, 2, 1, Element::WEDGE), 2));
  for (int number = 0; mfem::Mesh& mesh : meshes) {
    ++number;
    CAPTURE(number);
    name_sets(mesh);
    Array points;
    const Numbers expected = solve_with_mfem(mesh, points);
    const mfem::ParMesh parallel(MPI_COMM_WORLD, mesh);
    CHECK(largest_difference(solve_with_infem(from_mfem(mesh), points), expected) < 1e-9);
    CHECK(largest_difference(solve_with_infem(from_mfem(static_cast<const mfem::Mesh&>(parallel)), points), expected) <
          1e-9);
  }
}

TEST_CASE("a mesh that MFEM refined in parallel is joined again") {
  mfem::Mesh mesh = marked(square(mfem::Element::QUADRILATERAL), 3);
  name_sets(mesh);
  mfem::ParMesh parallel(MPI_COMM_WORLD, mesh);
  parallel.UniformRefinement();
  mesh.UniformRefinement();
  Array points;
  const Numbers expected = solve_with_mfem(mesh, points);
  CHECK(largest_difference(solve_with_infem(from_mfem(parallel), points), expected) < 1e-9);
}

TEST_CASE("meshes that infem cannot take are refused on every rank") {
  const auto check_both = [](mfem::Mesh mesh, const std::string& words) {
    check_refusal([&] { static_cast<void>(from_mfem(mesh)); }, words);
    const mfem::ParMesh parallel(MPI_COMM_WORLD, mesh);
    check_refusal([&] { static_cast<void>(from_mfem(parallel)); }, words);
  };
  const mfem::Mesh plain = square(mfem::Element::QUADRILATERAL);
  check_both(mfem::Mesh::MakeCartesian1D(6), "1D");
  check_both(marked(mfem::Mesh(plain), 4), "beyond order 3");
  check_both(mfem::Mesh::MakePeriodic(plain, plain.CreatePeriodicVertexMapping({mfem::Vector({1.0, 0.0})})),
             "periodic");
  mfem::Mesh hanging(plain);
  hanging.GeneralRefinement(mfem::Array<int>({0}));
  check_both(std::move(hanging), "nonconforming");

  std::istringstream patch(
      "MFEM NURBS mesh v1.0\ndimension\n2\nelements\n1\n1 3 0 1 2 3\nboundary\n4\n1 1 0 1\n1 1 2 3\n1 1 3 0\n1 1 1 2\n"
      "edges\n4\n0 0 1\n0 3 2\n1 0 3\n1 1 2\nvertices\n4\nknotvectors\n2\n1 2 0 0 1 1\n1 2 0 0 1 1\nweights\n1 1 1 1\n"
      "FiniteElementSpace\nFiniteElementCollection: NURBS1\nVDim: 2\nOrdering: 1\n\n0 0\n1 0\n1 1\n0 1\n");
  mfem::Mesh nurbs(patch);
  check_refusal([&] { static_cast<void>(from_mfem(nurbs)); }, "NURBS; call SetCurvature(2)");
  nurbs.SetCurvature(2);
  CHECK(largest_difference(Problem(on_mesh(from_mfem(nurbs)), one_rank).bounds().values, Numbers{0, 0, 1, 1}) < 1e-14);
}

TEST_SUITE_END();

}  // namespace fields_test
