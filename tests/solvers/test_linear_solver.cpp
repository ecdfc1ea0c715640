#include <doctest/doctest.h>

#include "base/errors.hpp"
#include "solvers/linear_solver.hpp"
#include "support/forms.hpp"
#include "support/meshes.hpp"

namespace infem {
namespace {

using testing::OneField;

constexpr const char* diffusion = "exp(2*sin(4*x)*cos(3*y)) * inner(grad(u), grad(test(u)))";

struct Warnings final : Reporter {
  void warning(std::string_view message) override { text += message; }
  std::string text;
};

/// A system with a known rough solution, fixed on the first two sides of the mesh.
struct System {
  System(const std::shared_ptr<const Mesh>& mesh, int order, const std::string& density, SolverKind kind,
         int components = 1)
      : field(mesh, order, components),
        stored(field.bilinear(density, "0", 2 * order + 2, first_sides(*mesh)).at({})),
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

  TEST_CASE("single precision copes with coefficients of any size") {
    const std::int64_t usual = iterations(box(2, 16), 2);
    for (const char* factor : {"exp(200)*", "exp(-200)*"}) {
      CHECK(std::abs(iterations(box(2, 16), 2, std::string(factor) + diffusion) - usual) <= 1);
    }
    CHECK(iterations(box(2, 16, {1e-9, 1e-9, 1}), 2) <= usual + 1);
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
