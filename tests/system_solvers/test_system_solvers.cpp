#include <doctest/doctest.h>

#include "base/interruption.hpp"
#include "device/selection.hpp"
#include "infem/errors.hpp"
#include "solvers/systems/system_counts.hpp"
#include "system_solvers/sample_forms.hpp"

namespace infem::testing {
namespace {

using doctest::Contains;

constexpr const char* wind = "[20 + 10*y, 15*sin(3*x)]";

/// Solves directly and iteratively, with the system and its transpose.
void check_solvers(const std::shared_ptr<const Mesh>& mesh, const SampleForm& form, const char* method, int most) {
  INFO(form.cells);
  const SampleSystem direct(mesh, form, SolverKind::direct), iterative(mesh, form, SolverKind::multigrid);
  for (const bool transposed : {false, true}) {
    const std::int64_t before = iterative.iterations();
    CHECK(direct.solve({.transposed = transposed}) < 1e-9);
    CHECK(iterative.solve({.transposed = transposed}) < 1e-7);
    CHECK(iterative.iterations() - before <= most);
  }
  CHECK(direct.plan->description() == "sparse direct");
  CHECK(direct.plan->counters().solves == 2);
  CHECK(iterative.plan->description() == Contains(method));
  CHECK(iterative.messages.warnings.empty());
}

SampleForm coupled_heat(double unit_of_b, const std::string& cells) {
  return {{{"a", Family::h1, 2, 1, 1}, {"b", Family::h1, 1, 1, 2, unit_of_b}}, cells};
}

TEST_SUITE("parallel") {
  TEST_CASE("Stokes flow with continuous, broken and stabilised pressures") {
    check_solvers(box(2, 12), stokes(2, contrast), "a weighted mass for p", 90);
    check_solvers(box(2, 6, true), enclosed(stokes(2)), "for p", 80);
    check_solvers(box(3, 3), stokes(3), "for p", 80);
    SampleForm broken = enclosed(stokes(2));
    broken.fields[1] = {"p", Family::l2, 0};
    check_solvers(box(2, 8), broken, "for p", 60);
    SampleForm stabilised = stokes(2, "1", " - 0.001*inner(grad(p), grad(test(p)))");
    stabilised.fields[0].order = 1;
    check_solvers(box(2, 12), stabilised, "AMG for p", 60);
  }

  TEST_CASE("Flow with advection, and with so much drag that it needs the commutator") {
    // The cells must resolve the advection, which the form does not stabilise.
    check_solvers(box(2, 24), enclosed(stokes(2, "0.01", " + dot(grad(u)*[y, -x], test(u))")), "GMRES", 120);
    check_solvers(box(2, 12), stokes(2, "1e-4", " + dot(u, test(u))"), "BFBT", 60);
  }

  TEST_CASE("Mixed Darcy flow") {
    check_solvers(box(2, 14), darcy(2, 1), "Chebyshev for u, AMG for p", 50);
    check_solvers(box(2, 6, true), enclosed(darcy(2, 2)), "cell blocks", 90);
  }

  TEST_CASE("H(curl) and H(div) of any order") {
    check_solvers(box(2, 6, true), curl_curl(2, 3), "CG with AMS", 60);
    check_solvers(box(3, 5), curl_curl(3, 1), "CG with AMS", 25);
    check_solvers(box(2, 6), div_div(2, 2), "CG with AMS", 40);
    check_solvers(box(3, 2, true), div_div(3, 2), "CG with ADS", 60);
  }

  TEST_CASE("Interior penalty, with and without advection") {
    check_solvers(box(2, 8, true), transport(8, 2), "CG with multigrid (cell blocks", 30);
    check_solvers(box(2, 14), transport(14, 1, wind), "GMRES with multigrid (cell blocks", 40);
  }

  TEST_CASE("An H1 field with terms on facets, or with a mean") {
    const std::string diffusion = "inner(grad(p), grad(test(p)))";
    check_solvers(box(2, 8),
                  {{{"p", Family::h1, 2, 1, 2}}, diffusion, "0", "0.003*dot(jump(grad(p)), jump(grad(test(p))))"},
                  "assembled multigrid", 30);
    check_solvers(box(2, 14), {{{"p"}, {"l", Family::l2, -1}}, diffusion + " + l*test(p) + p*test(l)"}, "AMG", 25);
  }

  TEST_CASE("Units cost no digits") {
    SampleForm ice = stokes(2, "1e13*exp(x)");
    ice.fields[0].unit = 1e-6;
    ice.fields[1].unit = 1e7;
    check_solvers(box(2, 6), ice, "for p", 70);
    ice.cells = "1e13*inner(grad(u), grad(test(u))) - p*div(test(u)) - div(u)*test(p)";
    check_solvers(box(2, 6), ice, "for p", 70);
    // The same solutions from an equation in other units, which is no longer symmetric.
    ice.cells += "*-1e20";
    for (const SolverKind kind : {SolverKind::direct, SolverKind::multigrid})
      CHECK(SampleSystem(box(2, 6), ice, kind).solve() < 1e-8);
  }

  TEST_CASE("Coupled physics meets the tolerance in each field") {
    const std::string both = "inner(grad(a), grad(test(a))) + inner(grad(b), grad(test(b)))";
    check_solvers(box(2, 12), coupled_heat(1, both + " + b*test(a) - 3*a*test(b)"), "for a, multigrid", 25);
    const SampleSystem faint(box(2, 12), coupled_heat(1e-15, both + " + b*test(a)"), SolverKind::multigrid);
    CHECK(faint.solve() < 1e-9);
  }

  TEST_CASE("A singular system is an error that says what to do") {
    SampleForm walled = stokes(2);
    walled.fields[0].fixed_sides = 4;
    CHECK_THROWS_WITH_AS((void)SampleSystem(box(2, 5), walled, SolverKind::direct).solve(),
                         Contains("set mean = 0 in [state.p]"), SolveError);
    CHECK_THROWS_WITH_AS((void)SampleSystem(box(2, 3), walled, SolverKind::multigrid).solve(), Contains("singular"),
                         SolveError);
    for (const SolverKind kind : {SolverKind::direct, SolverKind::multigrid}) {
      CHECK_THROWS_WITH_AS((void)SampleSystem(box(2, 4), curl_curl(2, 1, "0"), kind).solve(), Contains("singular"),
                           SolveError);
    }
  }
}

TEST_CASE("An indefinite operator is solved, or the solve fails") {
  for (const char* factor : {"(-5)", "(-150)"}) {
    CAPTURE(factor);
    CHECK(SampleSystem(box(2, 8), curl_curl(2, 1, factor), SolverKind::direct).solve() < 1e-9);
    try {
      const double error = SampleSystem(box(2, 8), curl_curl(2, 1, factor), SolverKind::multigrid).solve();
      CHECK(error < 1e-6);
    } catch (const SolveError& error) {
      CHECK(std::string(error.what()) == Contains("try solver.kind = \"direct\""));
    }
  }
}

TEST_CASE("Tolerances, guesses, zero loads and Ctrl-C") {
  const SampleSystem system(box(2, 8), stokes(2), SolverKind::amg);
  CHECK(system.solve() < 1e-8);
  CHECK(system.plan->description() == Contains("AMG"));
  const std::int64_t full = system.iterations();
  CHECK(system.solve({.tolerance = 1e-5}) < 0.1);
  const std::int64_t loose = system.iterations() - full;
  CHECK(loose < 0.6 * full);
  const Vector exact = system.solution();
  CHECK(system.solve({.guess = &exact}) < 1e-12);
  CHECK(largest_magnitude(system.solver->solve(Vector(exact.layout()))) == 0);
  CHECK(system.iterations() == full + loose);
  const InterruptibleRanks interruptible(1);
  request_interruption();
  CHECK_THROWS_AS((void)system.solve(), Interrupted);
}

TEST_CASE("Solves run through OpenCL, or say where they run") {
  const auto device =
      open_placement({.device = "opencl", .solves = "opencl", .memory = ""}, Communicator::world()).solves;
  const SampleSystem flow(box(2, 6), enclosed(darcy(2, 1)), SolverKind::automatic, device);
  const std::int64_t launches = device->counters().launches;
  CHECK(flow.solve() < 1e-8);
  CHECK(flow.plan->device() == device);
  CHECK(device->counters().launches - launches > flow.iterations());

  const SampleSystem eddy(box(2, 4), curl_curl(2, 1), SolverKind::automatic, device);
  CHECK(eddy.solve() < 1e-8);
  CHECK(eddy.plan->device() == cpu_device());
  CHECK(eddy.messages.warnings == Contains("run on the host alone"));

  // Neither equation holds its own field.
  const SampleForm hard{{{"u", Family::h1, 1, 1, 4}, {"v", Family::h1, 1, 1, 4}},
                        "grad(u)[0]*test(v) + grad(v)[1]*test(u) + u*test(v) + v*test(u)"};
  const SampleSystem bare(box(2, 4), hard, SolverKind::automatic, device);
  CHECK(bare.solve() < 1e-9);
  CHECK(bare.plan->is_direct());
  CHECK(bare.messages.notes == Contains("no iterative solver suits"));
  CHECK_THROWS_AS(SampleSystem(box(2, 4), hard, SolverKind::multigrid), InputError);

  // Waves of a few cells, for which multigrid has no coarse level.
  SampleForm waves = transport(24, 1);
  waves.cells += " - 3000*u*test(u)";
  const SampleSystem stalling(box(2, 24), waves, SolverKind::automatic, device);
  CHECK_THROWS_WITH_AS((void)stalling.solve({.give_up_early = true}), Contains("stalled"), SolveError);
  CHECK(!stalling.plan->is_direct());
  CHECK(stalling.solve() < 1e-9);
  CHECK(stalling.plan->device() == cpu_device());
  CHECK(stalling.messages.warnings == Contains("moving to the sparse direct solver"));
}

}  // namespace
}  // namespace infem::testing
