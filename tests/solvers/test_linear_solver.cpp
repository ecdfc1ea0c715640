#include <doctest/doctest.h>

#include "base/traffic.hpp"
#include "infem/errors.hpp"
#include "mesh/files/read_mesh.hpp"
#include "solvers/box_halvings.hpp"
#include "solvers/linear_solver.hpp"
#include "support/forms.hpp"
#include "support/meshes.hpp"

namespace infem {
namespace {

using testing::OneField;

constexpr const char* diffusion = "exp(2*sin(4*x)*cos(3*y)) * inner(grad(u), grad(test(u)))";

struct Warnings final : Reporter {
  void warning(std::string_view message) override { text += message; }
  void note(std::string_view message) override { notes += message; }
  std::string text, notes;
};

/// A system with a known rough solution, by default fixed on the first two sides of the mesh.
struct System {
  using Faces = std::vector<BoundaryFace> (*)(const Mesh&);

  System(const std::shared_ptr<const Mesh>& mesh, int order, const std::string& density, SolverKind kind,
         int components = 1, Faces fixed = first_sides)
      : field(mesh, order, components),
        stored(field.bilinear(density, "0", 2 * order + 2, fixed(*mesh)).at({})),
        plan(std::make_shared<SolverPlan>(stored.pattern(), SolverPlan::Options{kind, cpu_device(), "A"}, warnings)),
        solver(plan, stored),
        solution(field.noise()) {
    solution.add(1, field.interpolate([](const Point&, int) { return 3; }));
    stored.pattern()->constraints()->set_zero(solution);
  }

  static std::vector<BoundaryFace> first_sides(const Mesh& mesh) {
    std::vector<BoundaryFace> faces = mesh.boundary;
    std::erase_if(faces, [](const BoundaryFace& face) { return face.attribute > 2; });
    return faces;
  }

  /// Checks the solution, and returns the iterations that it took.
  std::int64_t solve(const SolveOptions& options = {}) {
    const std::int64_t before = plan->counters().iterations;
    const StoredOperator matrix = options.transposed ? stored.with_pattern(stored.pattern()->transposed()) : stored;
    const Vector found = solver.solve(testing::product(matrix, solution), options);
    CHECK(testing::relative_difference(found, solution) < 1e-8);
    return plan->counters().iterations - before;
  }

  Warnings warnings;
  OneField field;
  StoredOperator stored;
  std::shared_ptr<SolverPlan> plan;
  LinearSolver solver;
  Vector solution;
};

std::shared_ptr<const Mesh> box(int dimension, std::int64_t cells, Point upper = {1, 1, 1}) {
  return make_mesh(Box{dimension, {cells, cells, dimension == 3 ? cells : 1}, {}, upper}, Communicator::world());
}

std::int64_t iterations(const std::shared_ptr<const Mesh>& mesh, int order, const std::string& density = diffusion) {
  return System(mesh, order, density, SolverKind::multigrid).solve();
}

std::vector<BoundaryFace> left_end(const Mesh& mesh) {
  std::vector<BoundaryFace> faces = mesh.boundary;
  std::erase_if(faces, [&](const BoundaryFace& face) {
    const Shape shape = mesh.shape(face.cell);
    const Point centre = reference_faces(shape)[face.face].centre();
    return mesh.point(face.cell, Element::of(shape, 1).values(centre))[0] > mesh.lower[0] + 1e-9;
  });
  return faces;
}

std::shared_ptr<const Mesh> unstructured(int dimension, int refinements) {
  const std::string file = dimension == 2 ? GMSH_MESHES "/plate_v41.msh" : GMSH_MESHES "/block_tet_v41.msh";
  return make_mesh(to_root_mesh(mesh_files::read_mesh(file)), refinements, Communicator::world());
}

std::shared_ptr<const Mesh> simplices(const Box& box) { return make_mesh(simplex_box(box), 0, Communicator::world()); }

/// Held at the left end.
System held(const std::shared_ptr<const Mesh>& mesh, int order, const std::string& density, int components = 1) {
  return {mesh, order, density, SolverKind::multigrid, components, left_end};
}

TEST_CASE("CG meets its tolerance on the true error, also where it stops on a forecast") {
  for (const auto& mesh : {box(2, 32), box(3, 8), unstructured(2, 1), unstructured(3, 0)}) {
    System system = held(mesh, 2, diffusion);
    const auto energy = [&](const Vector& x) { return dot(x, testing::product(system.stored, x)); };
    for (int step = 0; step < 21; ++step) {
      const double tolerance = 1e-2 / std::pow(3, step);
      Vector error = system.solver.solve(testing::product(system.stored, system.solution), {.tolerance = tolerance});
      error.add(-1, system.solution);
      // The preconditioned residual measures the error only as well as the cycle inverts the operator.
      CHECK(std::sqrt(energy(error) / energy(system.solution)) < 1.5 * tolerance);
    }
  }
}

TEST_CASE("multigrid holds its iterations as the mesh is refined, for odd counts and distorted cells too") {
  for (const int dimension : {2, 3}) {
    for (int order = 1; order <= 4; ++order) {
      CAPTURE(dimension);
      CAPTURE(order);
      const int cells = dimension == 2 ? 32 : (order <= 2 ? 16 : 8) / (order == 1 ? 1 : 2);
      const std::int64_t coarse = iterations(box(dimension, cells), order);
      CHECK(coarse <= 16);
      CHECK(iterations(box(dimension, 2 * cells), order) <= coarse + 1);
      CHECK(iterations(box(dimension, 2 * cells + 1), order) <= coarse + 4);
    }
    const RootMesh root = testing::distorted_mesh(dimension, 3);
    const std::int64_t coarse = iterations(make_mesh(root, 4 - dimension, Communicator::world()), 2);
    CHECK(iterations(make_mesh(root, 5 - dimension, Communicator::world()), 2) <= coarse + 2);
  }
}

TEST_CASE("on Gmsh's triangles and tetrahedra the iterations hold as the mesh is refined") {
  for (const int dimension : {2, 3}) {
    for (int order = 1; order <= 3; ++order) {
      CAPTURE(dimension);
      CAPTURE(order);
      const int first = dimension == 2 ? 1 : 0;
      const std::int64_t coarse = held(unstructured(dimension, first), order, diffusion).solve();
      const std::int64_t fine = held(unstructured(dimension, 2 * first + 1), order, diffusion).solve();
      CHECK(coarse <= 25);
      CHECK(fine <= coarse + 8);
    }
  }
}

TEST_CASE("stretched cells take at most three times the iterations") {
  for (int order = 1; order <= 4; ++order) {
    CAPTURE(order);
    const auto check = [&](int dimension, int cells, const std::vector<Point>& shapes) {
      const std::int64_t limit = 3 * iterations(box(dimension, cells), order);
      for (const Point& upper : shapes) CHECK(iterations(box(dimension, cells, upper), order) <= limit);
    };
    check(2, 24, {{1, 0.01, 1}, {0.01, 1, 1}, {1, 0.3, 1}, {1, 0.1, 1}});
    check(3, std::array{16, 8, 5, 4}[order - 1], {{1, 1, 0.01}, {1, 0.01, 0.01}, {1, 0.1, 0.01}, {1, 1, 0.2}});
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("every kind of solver gives the solution, and that of the transpose") {
    const std::string transport = std::string(diffusion) + " + 4*(grad(u)[0] + x*grad(u)[1])*test(u)";
    const std::string elasticity = "exp(x) * inner(sym(grad(u)), sym(grad(test(u)))) + div(u)*div(test(u))";
    for (const SolverKind kind : {SolverKind::multigrid, SolverKind::amg, SolverKind::direct}) {
      CAPTURE(static_cast<int>(kind));
      System(box(3, 5), 2, diffusion, kind).solve();
      System(box(2, 16, {1, 0.01, 1}), 2, diffusion, kind).solve();
      System(box(2, 2), 1, diffusion, kind).solve();
      System(box(2, 13), 2, elasticity, kind, 2).solve();
      System(box(2, 16), 2, std::string("-") + diffusion, kind).solve();
      System unsymmetric(box(2, 16), 2, transport, kind);
      unsymmetric.solve();
      unsymmetric.solve({.transposed = true});
    }
  }

  TEST_CASE(
      "elasticity holds its iterations as the mesh is refined, also for slender beams, which bend at almost no cost") {
    const std::string elasticity = "exp(x/8) * (2*inner(sym(grad(u)), sym(grad(test(u)))) + 1.5*div(u)*div(test(u)))";
    const auto check = [&](int order, const std::shared_ptr<const Mesh>& coarse,
                           const std::shared_ptr<const Mesh>& fine) {
      const std::int64_t first = held(coarse, order, elasticity, coarse->dimension).solve();
      const std::int64_t second = held(fine, order, elasticity, fine->dimension).solve();
      CHECK(first <= 32);
      CHECK(second <= first + 8);
    };
    check(2, unstructured(2, 1), unstructured(2, 3));
    check(1, unstructured(3, 0), unstructured(3, 1));
    check(2, unstructured(3, 0), unstructured(3, 1));
    check(2, simplices({2, {64, 4, 1}, {}, {16, 1, 1}}), simplices({2, {256, 16, 1}, {}, {16, 1, 1}}));
    check(1, make_mesh(Box{3, {49, 3, 3}, {}, {16, 1, 1}}, Communicator::world()),
          make_mesh(Box{3, {97, 6, 6}, {}, {16, 1, 1}}, Communicator::world()));
    check(2, box(3, 5), box(3, 10));
  }

  TEST_CASE("inclusions 10,000 times as conductive cost few iterations, with AMG where coarser meshes miss them") {
    const std::string inclusions = "where(max(sin(16*pi*x), sin(16*pi*y)) < 0, 1e4, 1) * inner(grad(u), grad(test(u)))";
    for (const int cells : {32, 96}) {
      for (const auto& mesh : {box(2, cells), simplices({2, {cells, cells, 1}})}) {
        System system = held(mesh, 2, inclusions);
        system.solve();
        const std::int64_t again = system.solve();
        CHECK(again <= 20);
        CHECK((system.warnings.notes.find("AMG") != std::string::npos) == mesh->is_tensor_product());
      }
    }
    System smooth = held(box(2, 32), 2, diffusion);
    smooth.solve();
    CHECK(smooth.warnings.notes.empty());
  }

  TEST_CASE("GMRES solves advection and its transpose with streamline diffusion, at Péclet numbers of 100 and 1000") {
    for (const std::string diffusivity : {"1e-2", "1e-3"}) {
      const std::string transport = diffusivity + " * inner(grad(u), grad(test(u))) + (grad(u)[0] + y*grad(u)[1]) * " +
                                    "(test(u) + (grad(test(u))[0] + y*grad(test(u))[1]) / 128)";
      for (const auto& mesh : {box(2, 64), simplices({2, {64, 64, 1}})}) {
        for (const int order : {1, 2}) {
          System system = held(mesh, order, transport);
          system.solve();
          const std::int64_t forward = system.solve();
          const std::int64_t backward = system.solve({.transposed = true});
          // The second case has layers that the cells do not resolve.
          CHECK(std::max(forward, backward) <= (diffusivity == "1e-2" ? 30 : 75 * order));
        }
      }
    }
  }

  TEST_CASE("the small levels of a cycle cost one collective call, and leave it symmetric") {
    const std::string elasticity = "inner(sym(grad(u)), sym(grad(test(u)))) + div(u)*div(test(u))";
    const auto check = [](const System& system, Hierarchy::AmgBelow amg, std::int64_t exchanges) {
      const auto cycle = Hierarchy(system.stored, amg).make_cycle(system.stored);
      const auto precondition = [&](const Vector& b) {
        Vector single = Vector::uninitialized(b.layout(), cycle->precision());
        Vector result = Vector::uninitialized(b.layout());
        single.assign(1, b);
        result.assign(cycle->scale(), cycle->apply({&single, 1}).front());
        return result;
      };
      const Vector &x = system.solution, y = testing::product(system.stored, x);
      const Traffic start = traffic();
      const Vector cycled = precondition(x);
      const Traffic sent = busiest_traffic_since(start, Communicator::world());
      const std::int64_t once = Communicator::world().size() > 1 ? 1 : 0;
      CHECK(sent.exchanges == once * exchanges);
      CHECK(sent.other_collectives == once);
      CHECK(sent.reductions == 0);
      CHECK(dot(y, cycled) == doctest::Approx(dot(x, precondition(y))).epsilon(1e-4).scale(0));
    };
    // A matrix-free level has four products of two exchanges, and two transfers. Order 1 is small enough to gather.
    check(held(box(2, 25), 2, diffusion), Hierarchy::AmgBelow::coarsest_mesh, 10);
    check(held(simplices({2, {11, 11, 1}}), 2, elasticity, 2), Hierarchy::AmgBelow::coarsest_mesh, 10);
    // Here it is not, but the first level of AMG is.
    check(held(box(2, 33), 2, diffusion), Hierarchy::AmgBelow::coarsest_mesh, 20);
  }

  TEST_CASE("halving a box below its ranks' meshes gives the operators of the coarser boxes") {
    const auto assembled = [](const System& system) {
      return Assembler(*system.stored.pattern()).assemble(system.stored);
    };
    // Over the free rows: a fixed one keeps only its diagonal.
    const auto sum_of_squares = [](const HostMatrix& matrix) {
      double sum = 0;
      for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
        const std::int32_t begin = matrix.offsets[row], end = matrix.offsets[row + 1];
        for (std::int32_t k = begin; end - begin > 1 && k < end; ++k) sum += matrix.values[k] * matrix.values[k];
      }
      return Communicator::world().sum(sum);
    };
    const std::string density = "(1 + x + 3*y) * inner(grad(u), grad(test(u))) + 50*u*test(u)";
    for (const auto& [dimension, cells] : {std::pair{2, 24}, {3, 12}}) {
      const System fine = held(box(dimension, cells), 1, density);
      const std::vector<HostMatrix> halvings =
          box_halvings(fine.stored.pattern()->space()->space(), fine.stored.pattern()->constraints()->is_fixed(), 130);
      REQUIRE(halvings.size() == 2);
      HostMatrix matrix = assembled(fine);
      for (int level = 0; level < 2; ++level) {
        matrix = galerkin_level(matrix, halvings[level]).matrix;
        const HostMatrix expected = assembled(held(box(dimension, cells / (2 << level)), 1, density));
        CHECK(sum_of_squares(matrix) == doctest::Approx(sum_of_squares(expected)).epsilon(1e-12));
      }
    }
    // On three ranks the second halving is of this kind, below a level that is gathered and one that is not.
    for (const auto& mesh : {box(2, 24), make_mesh(Box{3, {12, 12, 20}, {}, {1.2, 1.2, 2}}, Communicator::world())}) {
      System system = held(mesh, 2, diffusion);
      CHECK(system.solve() <= 10);
      CHECK(system.plan->description().find("2 coarser meshes)") != std::string::npos);
    }
  }

  TEST_CASE("single precision copes with coefficients of any size") {
    const std::int64_t usual = iterations(box(2, 16), 2);
    for (const char* factor : {"exp(200)*", "exp(-200)*"}) {
      CHECK(std::abs(iterations(box(2, 16), 2, std::string(factor) + diffusion) - usual) <= 1);
    }
    CHECK(iterations(box(2, 16, {1e-9, 1e-9, 1}), 2) <= usual + 1);
  }

  TEST_CASE("each column of a block ends as it does alone, to the last bit") {
    const std::string uniform = "inner(grad(u), grad(test(u))) + u*test(u)";
    const std::string transport = std::string(diffusion) + " + grad(u)[0]*test(u)";
    const auto check = [](System system) {
      std::vector<Vector> expected;
      for (int i = 0; i < 6; ++i) {
        Vector& x = expected.emplace_back(system.field.interpolate([&](const Point& p, int) { return i * p[1]; }));
        x.add(i % 2, system.solution);
        system.stored.pattern()->constraints()->set_zero(x);
      }
      // Guesses of all qualities make the columns end at different times.
      std::vector<Vector> guesses = expected;
      for (int i = 0; i < 6; ++i) guesses[i].add(std::pow(100, -i), system.solution);
      const std::vector<Vector> loads = system.solver.multiply(expected);
      const std::vector<Vector> found = system.solver.solve(loads, {.guess = guesses.data()});
      REQUIRE(found.size() == loads.size());
      for (std::size_t i = 0; i < loads.size(); ++i) {
        CHECK(loads[i].to_host() == testing::product(system.stored, expected[i]).to_host());
        CHECK(found[i].to_host() == system.solver.solve(loads[i], {.guess = &guesses[i]}).to_host());
        CHECK((i == 0 ? largest_magnitude(found[i]) : testing::relative_difference(found[i], expected[i])) < 1e-8);
      }
    };
    check(held(box(3, 8), 2, diffusion));
    check(held(box(2, 32), 1, uniform));
    check(held(box(2, 16), 2, transport));
    check(held(unstructured(2, 2), 1, diffusion));
    check(held(unstructured(3, 0), 2, diffusion));
  }

  TEST_CASE("a good guess saves iterations and a wild one does no harm") {
    System system(box(2, 16), 2, diffusion, SolverKind::multigrid);
    const std::int64_t cold = system.solve();
    CHECK(system.solve({.guess = &system.solution}) == 0);
    Vector wild = system.field.interpolate([](const Point& p, int) { return 1e20 * std::sin(40 * p[0]); });
    system.stored.pattern()->constraints()->set_zero(wild);
    CHECK(system.solve({.guess = &wild}) <= cold + 1);
  }

  TEST_CASE("auto says when it moves to the direct solver; a chosen solver or a trial fails instead") {
    const std::string waves = "inner(grad(u), grad(test(u))) - 300*u*test(u)";
    System automatic(box(3, 6), 2, waves, SolverKind::automatic);
    CHECK_THROWS_AS(automatic.solve({.give_up_early = true}), SolveError);
    CHECK(automatic.warnings.text.empty());
    automatic.solve();
    CHECK(automatic.warnings.text.find("direct") != std::string::npos);
    CHECK(automatic.plan->is_direct());
    CHECK_THROWS_AS(System(box(3, 6), 2, waves, SolverKind::multigrid).solve(), SolveError);
  }

  TEST_CASE("overflow, and a region that the operator leaves out, are errors on every rank") {
    for (const SolverKind kind : {SolverKind::multigrid, SolverKind::direct}) {
      for (const char* factor : {"exp(2000*x*y)*", "where(x + y < 0.5, 0, 1)*"}) {
        const System system(box(2, 16), 2, std::string(factor) + diffusion, kind);
        CHECK_THROWS_AS(static_cast<void>(system.solver.solve(system.solution)), SolveError);
      }
    }
  }
}

}  // namespace
}  // namespace infem
