// MFEM's own integrators, on its own mesh, bases and orientations, are the truth here. Both sides compute vᵀ A u for
// the same two random functions.
#include <doctest/doctest.h>

#include <set>

#include "form/calculus.hpp"
#include "form/parser.hpp"
#include "mfem_twin.hpp"
#include "model/given/model_mesh.hpp"
#include "operators/systems/facet_form.hpp"
#include "operators/systems/mirrors.hpp"
#include "operators/systems/system_form.hpp"

namespace infem::testing {
namespace {

struct Densities {
  std::string cells = "0", facets = "0", boundary = "0";
};

/// A sum, and that of the sizes of its terms, to which its rounding is in proportion.
struct Sum {
  double value = 0, size = 0;

  void add(double term) {
    value += term;
    size += std::abs(term);
  }
};

/// A trial function of the field u and a test function of the last field, both as infem and as MFEM have them.
class Pairing {
 public:
  Pairing(const RootMesh& root, const std::vector<FieldDescription>& fields, int degree)
      : degree_(degree),
        twin_(mfem_twin(root)),
        trial_(twin_, fields.front().family, fields.front().order, fields.front().components, 1),
        test_(twin_, fields.back().family, fields.back().order, fields.back().components, 2),
        mesh_(make_mesh(root, 0, Communicator::world()), cpu_device(), MeshSource(std::make_shared<RootMesh>(root), 0),
              {}, as_states(fields)),
        mirrors_(std::make_shared<Mirrors>(mesh_.geometry())),
        spaces_{mesh_.geometry(), {}} {
    scope_.dimension = root.dimension;
    scope_.has_test_functions = scope_.has_normal = scope_.has_sides = true;
    scope_.definitions["k"] = {"exp(x - 2*y)", "k"};
    for (const auto& [name, order, components, family] : fields) {
      const auto unknowns =
          std::make_shared<FieldUnknowns>(name, mesh_.geometry()->mesh(), cpu_device(), family, order, components);
      fields_.push_back({unknowns, name, form::test_name(name),
                         std::vector<std::uint8_t>(unknowns->layout()->map().stored(), 0), nullptr});
      spaces_.fields[name] = spaces_.fields[form::test_name(name)] = unknowns->carrier();
      scope_.fields[name] = components;
    }
    u_ = own_vector(trial_, *fields_.front().unknowns);
    v_ = own_vector(test_, *fields_.back().unknowns);
  }

  /// Checks the assembled block, and the kernels that compute residuals.
  void check(const Densities& densities, const Sum& expected, double tolerance = 1e-13) const {
    CAPTURE(densities.cells);
    CAPTURE(densities.facets);
    const auto [assembled, by_kernels] = products(densities);
    CHECK(std::abs(assembled - expected.value) < tolerance * expected.size);
    CHECK(std::abs(by_kernels - expected.value) < tolerance * expected.size);
  }

  [[nodiscard]] std::pair<double, double> products(const Densities& densities) const {
    const Mesh& mesh = mesh_.mesh();
    const std::vector<Integral> integrals = {{parse(densities.cells), mesh_.geometry()->cells(), degree_},
                                             {parse(densities.boundary), face_domain(mesh, mesh.boundary), degree_}};
    const std::vector<FacetIntegral> facets = facet_integrals(parse(densities.facets));
    const SystemForm system(fields_, integrals, facets, spaces_);
    Vector product(v_.layout());
    SparseMatrix(system.assemble(fields_.size() - 1, 0, {}), cpu_device()).multiply(u_, product, 0);

    const Vector carrier = fields_.front().unknowns->to_carrier(u_);
    Vector load = LinearForm(integrals, spaces_, fields_.back().test).evaluate({{"u", &carrier}});
    FacetForm(facets, spaces_, fields_.back().test).add_to(load, {{"u", &carrier}});
    return {dot(v_, product), dot(v_, fields_.back().unknowns->from_carrier(load))};
  }

  [[nodiscard]] Sum in_cells(mfem::BilinearFormIntegrator&& integrator) {
    Sum sum;
    for (int cell = 0; cell < twin_.GetNE(); ++cell) {
      const mfem::IntegrationRule rule = rule_for(twin_.GetElementGeometry(cell));
      integrator.SetIntRule(&rule);
      const mfem::FiniteElement &trial = *trial_.space().GetFE(cell), &test = *test_.space().GetFE(cell);
      mfem::DenseMatrix matrix;
      if (fields_.size() == 1) {
        integrator.AssembleElementMatrix(trial, *twin_.GetElementTransformation(cell), matrix);
      } else {
        integrator.AssembleElementMatrix2(trial, test, *twin_.GetElementTransformation(cell), matrix);
      }
      add_product(matrix, {cell}, sum);
    }
    return sum;
  }

  /// Between cells and on the boundary.
  [[nodiscard]] Sum on_faces(mfem::BilinearFormIntegrator&& integrator) {
    Sum sum;
    for (int face = 0; face < twin_.GetNumFaces(); ++face) {
      mfem::FaceElementTransformations& map = *twin_.GetFaceElementTransformations(face);
      std::vector cells = {map.Elem1No};
      if (map.Elem2No >= 0) cells.push_back(map.Elem2No);
      integrator.SetIntRule(&mfem::IntRules.Get(map.GetGeometryType(), degree_));
      mfem::DenseMatrix matrix;
      integrator.AssembleFaceMatrix(*trial_.space().GetFE(cells.front()), *trial_.space().GetFE(cells.back()), map,
                                    matrix);
      add_product(matrix, cells, sum);
    }
    return sum;
  }

 private:
  static std::vector<StateDescription> as_states(const std::vector<FieldDescription>& fields) {
    std::vector<StateDescription> states;
    for (const FieldDescription& field : fields) states.push_back({field});
    return states;
  }

  static Vector own_vector(const MfemFunction& function, const FieldUnknowns& field) {
    std::vector<double> values =
        field.vector_space() ? function.unknowns(*field.vector_space()) : function.unknowns(field.carrier()->space());
    values.resize(field.layout()->map().owned());
    return Vector::from_host(field.layout(), values);
  }

  [[nodiscard]] form::Expr parse(const std::string& text) const {
    return mesh_.on_carriers(form::parse_scalar(text, scope_, "density"));
  }

  [[nodiscard]] std::vector<FacetIntegral> facet_integrals(const form::Expr& density) const {
    std::vector<FacetIntegral> integrals;
    for (int face = 0; face < 2 * scope_.dimension && !density.is_zero(); ++face) {
      std::vector<BoundaryFace> sides = mirrors_->facets().sides_a();
      std::erase_if(sides, [&](const BoundaryFace& side) { return side.face != face; });
      integrals.push_back({density, mirrors_, face, face_domain(mesh_.mesh(), sides), degree_});
    }
    return integrals;
  }

  [[nodiscard]] mfem::IntegrationRule rule_for(mfem::Geometry::Type geometry) const {
    const Quadrature own = make_quadrature(static_cast<Shape>(geometry - mfem::Geometry::TRIANGLE), degree_);
    mfem::IntegrationRule rule(static_cast<int>(own.points.size()));
    for (int i = 0; i < rule.Size(); ++i) {
      rule[i] = mfem_point(own.points[i]);
      rule[i].weight = own.weights[i];
    }
    return rule;
  }

  void add_product(const mfem::DenseMatrix& matrix, const std::vector<int>& cells, Sum& sum) const {
    std::vector<double> u, v;
    for (const int cell : cells) {
      std::ranges::copy(trial_.in_cell(cell), std::back_inserter(u));
      std::ranges::copy(test_.in_cell(cell), std::back_inserter(v));
    }
    REQUIRE(matrix.Width() == std::ssize(u));
    REQUIRE(matrix.Height() == std::ssize(v));
    std::vector<double> product(v.size());
    matrix.Mult(u.data(), product.data());
    for (std::size_t i = 0; i < v.size(); ++i) sum.add(v[i] * product[i]);
  }

  int degree_;
  mfem::Mesh twin_;
  MfemFunction trial_, test_;
  ModelMesh mesh_;
  std::shared_ptr<const Mirrors> mirrors_;
  FormSpaces spaces_;
  form::Scope scope_;
  std::vector<SystemField> fields_;
  Vector u_, v_;
};

/// Calls `check(root, order, degree, k)`, where k is MFEM's form of the coefficient of that name.
template <class Check>
void on_every_mesh(const Check& check, int highest_order = highest_family_order) {
  mfem::FunctionCoefficient k([](const mfem::Vector& x) { return std::exp(x[0] - 2 * x[1]); });
  for (const Sample& sample : samples()) {
    CAPTURE(sample.name);
    // The curved meshes have every shape and every kind of facet, so one order is enough on the others.
    const bool has_all_orders = sample.root.geometry_order > 1 && Communicator::world().size() == 1;
    std::set<int> orders = has_all_orders ? std::set{1, 2, 3} : std::set{2};
    if (has_all_orders && sample.root.dimension == 2) orders.insert(highest_order);
    for (const int order : orders) {
      CAPTURE(order);
      check(sample.root, order, 2 * order + 2, k);
    }
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("in H(curl), operators equal MFEM's") {
    on_every_mesh([](const RootMesh& root, int order, int degree, mfem::Coefficient& k) {
      Pairing square(root, {{"u", order, root.dimension, Family::hcurl}}, degree);
      square.check({"k * dot(u, test(u))"}, square.in_cells(mfem::VectorFEMassIntegrator(k)));
      square.check({"k * inner(curl(u), curl(test(u)))"}, square.in_cells(mfem::CurlCurlIntegrator(k)));
      Pairing gradient(root, {{"u", std::min(order, 4), 1, Family::h1}, {"e", order, root.dimension, Family::hcurl}},
                       degree);
      gradient.check({"k * dot(grad(u), test(e))"}, gradient.in_cells(mfem::MixedVectorGradientIntegrator(k)));
    });
  }

  TEST_CASE("in H(div), operators equal MFEM's") {
    on_every_mesh([](const RootMesh& root, int order, int degree, mfem::Coefficient& k) {
      const FieldDescription flux{"u", order, root.dimension, Family::hdiv};
      Pairing square(root, {flux}, degree);
      square.check({"k * dot(u, test(u))"}, square.in_cells(mfem::VectorFEMassIntegrator(k)));
      square.check({"k * div(u) * div(test(u))"}, square.in_cells(mfem::DivDivIntegrator(k)));
      Pairing mixed(root, {flux, {"p", order - 1, 1, Family::l2}}, degree);
      mixed.check({"k * div(u) * test(p)"}, mixed.in_cells(mfem::VectorFEDivergenceIntegrator(k)));
      // By parts, which is exact because the Piola map leaves polynomials on the reference cell.
      mixed.check({"-dot(u, grad(test(p)))", "dot(avg(u), n) * jump(test(p))", "dot(u, n) * test(p)"},
                  mixed.in_cells(mfem::VectorFEDivergenceIntegrator()), 1e-12);
    });
  }

  TEST_CASE("in L2, operators in cells and on facets equal MFEM's") {
    on_every_mesh([](const RootMesh& root, int order, int degree, mfem::Coefficient& k) {
      Pairing square(root, {{"u", order, 1, Family::l2}}, degree);
      square.check({"k * u * test(u)"}, square.in_cells(mfem::MassIntegrator(k)));
      square.check({"k * dot(grad(u), grad(test(u)))"}, square.in_cells(mfem::DiffusionIntegrator(k)));
      square.check({"0", "k * dot(0.5 * jump(u) * avg(grad(test(u))) - avg(grad(u)) * jump(test(u)), n)",
                    "k * dot(0.5 * u * grad(test(u)) - grad(u) * test(u), n)"},
                   square.on_faces(mfem::DGDiffusionIntegrator(k, 0.5, 0)));

      mfem::VectorFunctionCoefficient wind(root.dimension, [](const mfem::Vector& x, mfem::Vector& w) {
        w = 0.0;
        w[0] = 1 + x[1];
        w[1] = -x[0];
      });
      const std::string across = "((1 + y) * n[0] - x * n[1])";
      Pairing lower(root, {{"u", order - 1, 1, Family::l2}}, degree);
      lower.check({"0", "(" + across + " * avg(u) + abs" + across + " / 2 * jump(u)) * jump(test(u))",
                   "(" + across + " + abs" + across + ") / 2 * u * test(u)"},
                  lower.on_faces(mfem::DGTraceIntegrator(wind, 1, 0.5)));
    });
  }

  TEST_CASE("the divergence of Taylor-Hood elements equals MFEM's") {
    on_every_mesh(
        [](const RootMesh& root, int order, int degree, mfem::Coefficient& k) {
          Pairing mixed(root, {{"u", order + 1, root.dimension, Family::h1}, {"p", order, 1, Family::h1}}, degree);
          mixed.check({"k * div(u) * test(p)"}, mixed.in_cells(mfem::VectorDivergenceIntegrator(k)));
        },
        3);
  }
}

// A curl or a divergence does not see how the Piola map varies within a cell, but these derivatives do.
TEST_CASE("every derivative of a vector field on curved cells obeys Green's formula") {
  for (const RootMesh& root : {curved(mixed_in_plane()), curved(mixed_in_space())}) {
    const std::string weights = root.dimension == 2 ? "[[1, 2], [-3, 5]]" : "[[1, 2, 4], [-3, 5, 1], [7, -2, 3]]";
    const std::string flux = "dot(u, " + weights + ")";
    for (const Family family : {Family::hcurl, Family::hdiv}) {
      const Pairing mixed(root, {{"u", 1, root.dimension, family}, {"p", 1, 1, Family::l2}}, 16);
      const double inside = mixed.products({"inner(grad(u), " + weights + ") * test(p)"}).first;
      mixed.check({"-dot(" + flux + ", grad(test(p)))", "dot(jump(" + flux + " * test(p)), n)",
                   "dot(" + flux + ", n) * test(p)"},
                  {inside, std::abs(inside)}, 1e-9);
    }
  }
}

}  // namespace
}  // namespace infem::testing
