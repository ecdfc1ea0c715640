// What each step of a direct solve costs when only the coefficients change, as in a chain or a Newton iteration.
#include <fmt/format.h>

#include "form/parser.hpp"
#include "mesh/root_mesh.hpp"
#include "operators/bilinear_form.hpp"
#include "sides.hpp"
#include "solvers/linear_solver.hpp"

namespace infem::benchmark {
namespace {

void print_direct_steps(const std::string& name, const std::shared_ptr<const Mesh>& mesh, int space_order,
                        const std::string& advection = "") {
  const auto space = std::make_shared<FieldSpace>(make_space(mesh, space_order, 1), cpu_device());
  const auto parameter = std::make_shared<FieldSpace>(make_space(mesh, 1, 1), cpu_device());
  const FormSpaces spaces{std::make_shared<Geometry>(mesh, cpu_device()),
                          {{"u", space}, {"test(u)", space}, {"m", parameter}}};
  const form::Scope scope{mesh->dimension, {{"u", 1}, {"m", 1}}, true, false, {}};
  const auto density = form::parse_scalar("exp(m) * inner(grad(u), grad(test(u)))" + advection, scope, name);
  const auto constraints = std::make_shared<Constraints>(*space, FixedFaces{mesh->boundary});
  const BilinearForm form({{density, spaces.geometry->cells(), 2 * space_order}}, spaces, "u", "test(u)", constraints);
  const Vector m = Vector::from_host(parameter->layout(), parameter->space().noise());
  Vector load = Vector::from_host(space->layout(), space->space().noise());
  constraints->set_zero(load);
  const std::vector<Vector> loads(direct_block_width, load);

  const auto print = [&](std::size_t columns, const auto& work) {
    const int repeats = load.global_size() > 20'000 ? 3 : 30;
    const double seconds = best_seconds(repeats, Communicator::self(), [&] { static_cast<void>(work()); });
    fmt::print(" {:.3g} |", 1e3 * seconds / static_cast<double>(columns));
  };
  fmt::print("| {} | {} |", name, load.global_size());
  const StoredOperator stored = form.at({{"m", &m}});
  const bool symmetric = stored.pattern()->is_symmetric();
  const Assembler assembler(*stored.pattern());
  const HostMatrix matrix = assembler.assemble(stored);
  AnalysisCache cache;
  const Factorization factors(matrix, symmetric, false, &cache);
  print(1, [&] { return form.at({{"m", &m}}); });
  print(1, [&] { return assembler.assemble(stored); });
  print(1, [&] { return Factorization(matrix, symmetric); });
  print(1, [&] { return Factorization(matrix, symmetric, false, &cache); });
  print(1, [&] { return factors.solve(load, false); });
  print(loads.size(), [&] { return factors.solve(loads, false); });
  fmt::println("");
}

}  // namespace

void print_direct(int cells) {
  fmt::println("| operator | unknowns | coefficients | assembly | first factors | later | a solve | in a block |");
  fmt::println("| --- | --- | --- | --- | --- | --- | --- | --- |");
  const Box square{2, {cells, cells, 1}};
  const auto quadrilaterals = make_mesh(square, Communicator::self());
  const auto triangles = make_mesh(simplex_box(square), 0, Communicator::self());
  print_direct_steps("Q1 diffusion", quadrilaterals, 1);
  print_direct_steps("Q2 diffusion", quadrilaterals, 2);
  print_direct_steps("P2 diffusion", triangles, 2);
  print_direct_steps("P2 with advection", triangles, 2, " + 10*grad(u)[0]*test(u)");
  const int edge = std::clamp(cells / 6, 1, 20);
  print_direct_steps("Q2 diffusion, 3D", make_mesh(Box{3, {edge, edge, edge}}, Communicator::self()), 2);
}

}  // namespace infem::benchmark
