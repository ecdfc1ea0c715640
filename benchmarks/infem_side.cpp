#include "form/parser.hpp"
#include "operators/bilinear_form.hpp"
#include "operators/linear_form.hpp"
#include "sides.hpp"
#include "solvers/linear_solver.hpp"

namespace infem::benchmark {

Timings time_infem(int cells, const Communicator& communicator, const Placement& placement) {
  const auto mesh = make_mesh(Box{3, {cells, cells, cells}}, communicator);
  const auto space = std::make_shared<FieldSpace>(make_space(mesh, order, 1), placement.kernels);
  const FormSpaces spaces{std::make_shared<Geometry>(mesh, placement.kernels), {{"u", space}, {"test(u)", space}}};
  const auto integral = [&](const char* text) {
    const form::Scope scope{3, {{"u", 1}}, true, false, {}};
    return std::vector<Integral>{
        {form::parse_scalar(text, scope, "benchmark"), spaces.geometry->cells(), quadrature_degree}};
  };
  std::vector<BoundaryFace> ends = mesh->boundary;
  std::erase_if(ends,
                [](const BoundaryFace& face) { return reference_faces(Shape::hexahedron)[face.face].axis() != 2; });
  const auto constraints = std::make_shared<Constraints>(*space, FixedFaces{ends});
  Vector load = LinearForm(integral("test(u)"), spaces, "test(u)").evaluate({});
  constraints->set_zero(load);
  const auto make_operator = [&] {
    const auto density = integral("exp(sin(3*x)*cos(2*y) + z) * inner(grad(u), grad(test(u)))");
    return BilinearForm(density, spaces, "u", "test(u)", constraints).at({});
  };

  Timings timings;
  std::optional<LinearSolver> solver;
  const auto solve = [&] { timings.energy = dot(load, solver->solve(load, {.tolerance = tolerance})); };
  timings.solve_seconds = best_seconds(1, communicator, [&] {
    const StoredOperator stored = make_operator();
    const auto plan = std::make_shared<SolverPlan>(
        stored.pattern(), SolverPlan::Options{SolverKind::multigrid, placement.solves, "the operator"},
        Reporter::silent());
    solver.emplace(plan, stored);
    solve();
    timings.iterations = static_cast<int>(plan->counters().iterations);
  });
  timings.again_seconds = best_seconds(3, communicator, solve);
  Vector product(space->layout());
  timings.apply_seconds = best_seconds(30, communicator, [&] {
    solver->multiply(load, product);
    placement.kernels->synchronize();
  });
  return timings;
}

}  // namespace infem::benchmark
