#include <doctest/doctest.h>

#include <algorithm>
#include <initializer_list>

#include "device/support.hpp"
#include "mesh/root_mesh.hpp"
#include "operators/assembler.hpp"
#include "operators/gpu/check.hpp"
#include "operators_gpu/workload.hpp"

using namespace infem;
using namespace infem::testing;

namespace {

using Steps = std::initializer_list<void (Workload::*)()>;

constexpr auto residual = &Workload::run_residual;
constexpr auto derivatives = &Workload::run_derivatives;
constexpr auto noise = &Workload::run_noise;
constexpr auto jacobian = &Workload::run_jacobian;
constexpr auto levels = &Workload::run_levels;
constexpr auto transfers = &Workload::run_transfers;
constexpr auto sequels = &Workload::run_updates;

Results results_on(const std::shared_ptr<Device>& device, const Physics& physics,
                   const std::shared_ptr<const Mesh>& mesh, Steps steps) {
  Workload workload(physics, mesh, device);
  for (const auto step : steps) (workload.*step)();
  return workload.results();
}

void compare(const Physics& physics, const std::shared_ptr<const Mesh>& mesh, Steps steps,
             std::size_t chunk_cells = 0) {
  opencl_device()->set_chunk_cells(chunk_cells);
  const Results found = results_on(opencl_device(), physics, mesh, steps);
  opencl_device()->set_chunk_cells(0);
  for (const auto& [name, expected] : results_on(cpu_device(), physics, mesh, steps)) {
    INFO(name, " of ", physics.residual, " at order ", physics.order, " in chunks of ", chunk_cells);
    const double round_off = expected.precision == Precision::float32 ? 1e-5 : 1e-13;
    CHECK(relative_error(found.at(name).values, expected.values) <= (name == "uniforms" ? 0 : round_off));
    if (mesh->communicator.size() == 1) CHECK(std::ranges::any_of(expected.values, [](double x) { return x != 0; }));
  }
}

const Physics darcy{diffusion, 2};
const Physics bounded_darcy{.residual = diffusion, .order = 2, .has_fixed_faces = true, .has_robin_term = true};
const Physics robin{.residual = "3*exp(m) * (u - 0.1) * test(u)", .order = 2, .on_faces = true};

}  // namespace

TEST_CASE("every kernel of an inversion on second-order hexahedra") {
  // Rows of 18 cells give batches with consecutive entries, batches with listed ones, and a partial batch.
  compare(darcy, box_mesh({18, 2, 6}), {residual, derivatives, noise, jacobian, levels, transfers});
}

TEST_CASE("tables, inner solves and the rarer functions") {
  compare({programs, 1}, box_mesh({19, 3}), {residual, jacobian});
}

TEST_CASE("other orders and rules in boxes") {
  compare({advection, 1}, box_mesh({19, 3}), {residual, jacobian});
  compare({.residual = nonlinear, .order = 3, .parameter_order = 2}, box_mesh({5, 3}), {residual, jacobian, transfers});
  compare({.residual = diffusion, .order = 4, .degree = 31}, box_mesh({3, 2}), {residual});
  compare({.residual = diffusion, .order = 3, .degree = 31}, box_mesh({2, 1, 1}), {residual});
  compare({.residual = diffusion, .order = 3, .degree = 3}, box_mesh({3, 3, 2}),
          {residual});  // fewer points than nodes
  compare({.residual = diffusion, .order = 1, .degree = 0}, box_mesh({3, 3, 2}), {residual});
}

TEST_CASE("vector fields on distorted cells, with more columns than the registers hold") {
  compare({elasticity, 4, 3}, distorted_mesh({Shape::hexahedron}), {residual, jacobian, transfers});
  compare({"exp(m) * inner(grad(u), grad(test(u)))", 2, 12}, distorted_mesh({Shape::quadrilateral}), {residual});
}

TEST_CASE("a component that nothing reads or tests") {
  compare({"m * u[2] * test(u)[2] + grad(u)[2][0] * test(u)[0]", 1, 3}, box_mesh({3, 3}), {jacobian});
}

TEST_CASE("faces") {
  compare(robin, box_mesh({18, 2, 6}), {residual, jacobian, levels});
  const char* nitsche = "exp(m) * dot(grad(u), n) * test(u) + u * dot(grad(test(u)), n)";
  compare({.residual = nitsche, .order = 3, .on_faces = true}, distorted_mesh({Shape::quadrilateral}), {residual});
  compare({.residual = nitsche, .order = 2, .on_faces = true}, distorted_mesh({Shape::hexahedron}), {residual});
  compare(robin, distorted_mesh({Shape::tetrahedron}), {residual});
}

TEST_CASE("simplices and prisms") {
  compare({elasticity, 2, 2}, distorted_mesh({Shape::triangle}), {residual, jacobian, transfers});
  for (const Shape shape : {Shape::triangle, Shape::tetrahedron}) compare(darcy, distorted_mesh({shape}), {jacobian});
  compare({advection, 2}, distorted_mesh({Shape::triangle}), {jacobian});
  compare(darcy, make_mesh(simplex_box({3, {3, 2, 2}}), 0, Communicator::self()), {levels});
  compare({nonlinear, 3}, distorted_mesh({Shape::tetrahedron}), {residual, noise, jacobian});
  compare({.residual = diffusion, .order = 4, .degree = 1}, distorted_mesh({Shape::prism}), {residual});
}

TEST_CASE("every operation of a tape") {
  const char* density =
      "(where(u < m, sin(u) / (3 + cos(m)), -tanh(u)) + where(m <= 0.1, log(4 + u), sqrt(abs(m))) + "
      "min(u, m) - max(u, x) + (4 + u)^m) * test(u)";
  compare({density}, box_mesh({5, 4}), {residual});
}

TEST_CASE("an operator is two launches, moves nothing between host and device, and repeats to the bit") {
  const auto& device = opencl_device();
  const Workload workload(darcy, box_mesh({18, 2, 6}), device);
  const StoredOperator matrix = workload.jacobian();
  Vector y = workload.state();
  matrix.apply(workload.state(), y);
  const std::vector<double> first = y.to_host();
  const DeviceCounters before = device->counters();
  matrix.apply(workload.state(), y);
  CHECK(device->counters().launches == before.launches + 2);
  CHECK(device->counters().bytes_to_device == before.bytes_to_device);
  CHECK(device->counters().bytes_to_host == before.bytes_to_host);
  CHECK((y.to_host() == first));
}

TEST_CASE("Robin terms, Dirichlet zeros and updates follow a product, whether or not one sum completes it") {
  for (const std::size_t chunk_cells : {0, 40}) compare(bounded_darcy, box_mesh({18, 2, 3}), {sequels}, chunk_cells);
  compare(bounded_darcy, distorted_mesh({Shape::triangle}), {sequels});
  compare(robin, box_mesh({18, 2, 6}), {sequels});
}

TEST_CASE("they take no launch of their own") {
  const auto& device = opencl_device();
  const Workload workload(bounded_darcy, box_mesh({18, 2, 3}), device);
  const auto launches_of = [&](const Operator& matrix) {
    std::vector ys = {workload.state()};
    const EntryUpdate update{EntryUpdate::Kind::residual, workload.state().owned()};
    const std::int64_t before = device->counters().launches;
    matrix.apply_block({&workload.state(), 1}, ys, {ys, {&update, 1}});
    return device->counters().launches - before;
  };
  const StoredOperator stored = workload.jacobian();
  CHECK(launches_of(stored) == 2);
  CHECK(launches_of(SparseMatrix(Assembler(*stored.pattern()).assemble(stored), device)) == 1);
}

TEST_CASE("chunks follow the setting, or else the memory that is left") {
  const auto mesh = box_mesh({18, 2, 6});
  const auto chunks_on = [&](const DeviceRequest& request) {
    const auto device = open_gpu(request);
    const Workload workload(darcy, mesh, device);
    const StoredOperator matrix = workload.jacobian();
    Vector y = workload.state();
    const std::int64_t before = device->counters().launches;
    matrix.apply(workload.state(), y);
    return (device->counters().launches - before) / 2;
  };
  DeviceRequest pinned = request_for("opencl");
  pinned.chunk_cells = 40;
  CHECK(chunks_on(pinned) == 5);
  CHECK(chunks_on(request_for("opencl", "", "400kB")) > 1);
}

TEST_CASE("the check of the element kernels passes, and measures") {
  const auto checks = check_element_kernels(opencl_device(), 5);
  CHECK(checks.size() == 12);
  for (const KernelCheck& check : checks) {
    INFO(check.kernel, ": ", check.relative_error);
    CHECK(check.passed());
    CHECK(check.bytes_per_second() > 0);
  }
}

TEST_SUITE("parallel") {
  TEST_CASE("results depend neither on the chunks nor on the ghosts") {
    const Communicator world = Communicator::world();
    const auto mesh = box_mesh({18, 6, 6}, world);
    for (const std::size_t chunk_cells : {0, 1, 100}) {
      compare(darcy, mesh, {residual, jacobian, levels, transfers}, chunk_cells);
      compare(robin, mesh, {jacobian}, chunk_cells);
    }
    compare(bounded_darcy, mesh, {sequels});
    compare({elasticity, 2, 2}, distorted_mesh({Shape::triangle, Shape::quadrilateral}, world), {jacobian, transfers});
  }
}
