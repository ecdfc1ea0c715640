// What a solve and a form pass cost for each column, by the number of columns that are handed over at once.
#include <fmt/format.h>

#include "form/parser.hpp"
#include "mesh/root_mesh.hpp"
#include "operators/bilinear_form.hpp"
#include "operators/linear_form.hpp"
#include "sides.hpp"
#include "solvers/linear_solver.hpp"

namespace infem::benchmark {
namespace {

void print_widths(int repeats, const std::function<void(std::size_t)>& work) {
  for (const std::size_t width : {1, 2, 4, 8}) {
    const double seconds = best_seconds(repeats, Communicator::self(), [&] { work(width); });
    fmt::print(" {:.3g} |", 1e3 * seconds / static_cast<double>(width));
  }
  fmt::println("");
}

/// The gradient by the parameter, for several adjoints.
void print_pass(const std::string& name, const std::shared_ptr<const Mesh>& mesh, int space_order) {
  const auto state = std::make_shared<FieldSpace>(make_space(mesh, space_order, 1), cpu_device());
  const auto parameter = std::make_shared<FieldSpace>(make_space(mesh, 1, 1), cpu_device());
  const FormSpaces spaces{std::make_shared<Geometry>(mesh, cpu_device()),
                          {{"u", state}, {"p", state}, {"m", parameter}, {"test(m)", parameter}}};
  const form::Scope scope{3, {{"u", 1}, {"p", 1}, {"m", 1}}, true, false, {}};
  const LinearForm gradient({{form::parse_scalar("exp(m) * inner(grad(u), grad(p)) * test(m)", scope, name),
                              spaces.geometry->cells(), quadrature_degree}},
                            spaces, "test(m)");
  const Vector u(state->layout());
  const Vector m(parameter->layout());
  const std::vector<Vector> adjoints(8, u);
  std::vector<FieldValues> columns;
  columns.reserve(adjoints.size());
  for (const Vector& p : adjoints) columns.push_back({{"u", &u}, {"p", &p}, {"m", &m}});
  fmt::print("| {} | {} | |", name, u.global_size());
  print_widths(3,
               [&](std::size_t width) { static_cast<void>(gradient.evaluate_each(std::span(columns).first(width))); });
}

void print_solve(const std::string& name, const std::shared_ptr<const Mesh>& mesh, int space_order,
                 const std::string& density) {
  const auto space = std::make_shared<FieldSpace>(make_space(mesh, space_order, 1), cpu_device());
  const FormSpaces spaces{std::make_shared<Geometry>(mesh, cpu_device()), {{"u", space}, {"test(u)", space}}};
  const form::Scope scope{3, {{"u", 1}}, true, false, {}};
  const int degree = 2 * space_order + 2 * (space_order - 1);
  std::vector<Integral> integrals = {{form::parse_scalar(density, scope, name), spaces.geometry->cells(), degree}};
  FixedFaces fixed = {mesh->boundary};
  if (space_order == 1) {
    fixed.clear();
    integrals.push_back({form::parse_scalar("u*test(u)", scope, name), face_domain(*mesh, mesh->boundary), degree});
  }
  const auto constraints = std::make_shared<Constraints>(*space, fixed);
  const StoredOperator stored = BilinearForm(integrals, spaces, "u", "test(u)", constraints).at({});
  const auto plan = std::make_shared<SolverPlan>(
      stored.pattern(), SolverPlan::Options{SolverKind::multigrid, cpu_device(), name}, Reporter::silent());
  const LinearSolver solver(plan, stored);
  Vector load = Vector::from_host(space->layout(), space->space().noise());
  constraints->set_zero(load);
  const std::vector<Vector> loads(8, load);
  const auto solve = [&](std::size_t width) {
    static_cast<void>(solver.solve(std::span(loads).first(width), {.tolerance = 1e-6}));
  };
  solve(1);
  fmt::print("| {} | {} | {} |", name, load.global_size(), plan->counters().iterations);
  print_widths(load.global_size() > 100'000 ? 2 : 10, solve);
}

}  // namespace

void print_blocks(int cells) {
  constexpr const char* state = "exp(x) * inner(grad(u), grad(test(u)))";
  constexpr const char* prior = "inner(grad(u), grad(test(u))) + 5*u*test(u)";
  fmt::println("| work | unknowns | iterations | ms alone | of 2 | of 4 | of 8 |");
  fmt::println("| --- | --- | --- | --- | --- | --- | --- |");
  const Box box{3, {cells, cells, cells}};
  const auto hexahedra = make_mesh(box, Communicator::self());
  print_solve("Q2 diffusion", hexahedra, 2, state);
  print_solve("Q1 prior", hexahedra, 1, prior);
  print_pass("Q2 gradient", hexahedra, 2);
  if (cells > 32) return;  // the set-up of six times as many tetrahedra would take most of the time
  const auto tetrahedra = make_mesh(simplex_box(box), 0, Communicator::self());
  print_solve("P2 diffusion", tetrahedra, 2, state);
  print_solve("P1 prior", tetrahedra, 1, prior);
  print_pass("P2 gradient", tetrahedra, 2);
  print_pass("P1 gradient", tetrahedra, 1);
}

}  // namespace infem::benchmark
