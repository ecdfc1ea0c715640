#include <doctest/doctest.h>

#include <cstring>
#include <set>
#include <string>
#include <utility>

#include "device/gpu/gpu_device.hpp"
#include "device/gpu/nvrtc.hpp"
#include "infem/errors.hpp"
#include "operators_gpu/workload.hpp"

using namespace infem;
using namespace infem::testing;

namespace {

/// Has the limits of an NVIDIA card, runs nothing, and keeps the sources of the element kernels that it is asked for.
class SourceRecorder final : public GpuDevice {
 public:
  [[nodiscard]] std::string backend() const override { return "cuda"; }
  [[nodiscard]] std::string description() const override { return "a recorder of sources"; }
  [[nodiscard]] const GpuLimits& limits() const override { return card; }
  void upload(const void*, void*, std::size_t, std::size_t) override {}
  void download(void*, std::size_t, std::size_t bytes, void* host) override { std::memset(host, 0, bytes); }
  void synchronize() override {}
  void launch(Kernel, const LaunchShape&, std::span<const KernelArgument>) override {}
  Kernel kernel(std::string_view source, const std::string& name) override {
    if ((name == "cell_pass" || name == "sum_cells") && seen_.emplace(source).second) fresh_.emplace_back(source);
    return {this};
  }

  /// Those that it has not given before.
  std::vector<std::string> take_sources() { return std::exchange(fresh_, {}); }

  GpuLimits card = {49152, 1024, 132, std::size_t{1} << 36U, true};

 private:
  void* allocate(std::size_t) override { return this; }
  void deallocate(void*, std::size_t) noexcept override {}
  [[nodiscard]] std::string out_of_memory_message(std::size_t) const override { return {}; }

  std::set<std::string> seen_;
  std::vector<std::string> fresh_;
};

void run_inversion(const Physics& physics, const std::shared_ptr<const Mesh>& mesh,
                   const std::shared_ptr<Device>& device) {
  Workload workload(physics, mesh, device);
  workload.run_residual();
  workload.run_derivatives();
  workload.run_jacobian();
  if (mesh->is_tensor_product()) workload.run_levels();
}

void check_usage(const Physics& physics, const std::shared_ptr<const Mesh>& mesh) {
  static const auto recorder = std::make_shared<SourceRecorder>();
  run_inversion(physics, mesh, recorder);
  int program = 0;
  for (const std::string& source : recorder->take_sources()) {
    ++program;
    for (const int architecture : {80, 90}) {
      for (const KernelUsage& kernel : cuda_kernel_usage(source, architecture)) {
        INFO(kernel.name, " in program ", program, " of ", physics.residual, " at order ", physics.order, " in ",
             mesh->dimension, "D for sm_", architecture);
        CHECK(kernel.registers > 0);
        CHECK(kernel.spill_bytes == 0);
        CHECK(kernel.stack_bytes == 0);
        CHECK(std::cmp_less_equal(kernel.shared_bytes, recorder->card.shared_bytes));
      }
    }
  }
}

}  // namespace

TEST_CASE("the kernels of an inversion compile for NVIDIA's cards and stay in registers, at every order") {
  const auto mesh = box_mesh({3, 3, 3});
  for (int order = 1; order <= 4; ++order) {
    for (const char* residual : {diffusion, nonlinear, elasticity, advection}) {
      check_usage({residual, order, residual == elasticity ? 3 : 1}, mesh);
    }
  }
}

TEST_CASE("so do those in 2D, on faces, on distorted cells, on simplices and with the finest rule") {
  check_usage({elasticity, 4, 2}, box_mesh({3, 3}));
  check_usage({.residual = "exp(m) * u^2 * test(u)", .order = 2, .on_faces = true}, box_mesh({3, 3, 3}));
  check_usage({diffusion, 2}, distorted_mesh({Shape::hexahedron}));
  check_usage({diffusion, 2}, distorted_mesh({Shape::tetrahedron}));
  check_usage({.residual = diffusion, .order = 4, .degree = 31}, box_mesh({1, 1, 1}));
}

TEST_CASE("so do tables and inner solves") { check_usage({programs, 1}, box_mesh({3, 3})); }

TEST_CASE("a network's layers are loops, which compile without spills") {
  constexpr int width = 12;
  std::string hidden, weights;
  for (int row = 0; row < width; ++row) {
    hidden += (row == 0 ? "[" : ", ") + ("tanh(u + " + std::to_string(row) + "*m)");
    weights += row == 0 ? "[" : "], ";
    for (int j = 0; j < width; ++j)
      weights += (j == 0 ? "[" : ", ") + ("sin(" + std::to_string(1 + row * width + j) + ")");
  }
  const std::string layer = "(" + weights + "]] * " + hidden + "])";
  std::string sum = "2";
  for (int row = 0; row < width; ++row) sum += " + 0.1*tanh(" + layer + "[" + std::to_string(row) + "])";
  const auto recorder = std::make_shared<SourceRecorder>();
  Workload({"(" + sum + ") * inner(grad(u), grad(test(u)))"}, box_mesh({3, 3}), recorder).run_derivatives();
  int rolled = 0;
  for (const std::string& source : recorder->take_sources()) {
    rolled += source.find("row < 12") == std::string::npos ? 0 : 1;
    for (const KernelUsage& kernel : cuda_kernel_usage(source, 90)) CHECK(kernel.spill_bytes == 0);
  }
  CHECK(rolled == 4);
}

TEST_CASE("an operator's programs serve every mesh size, every level and all the faces of a box") {
  const auto recorder = std::make_shared<SourceRecorder>();
  Workload({diffusion, 2}, box_mesh({3, 3, 3}), recorder).run_levels();
  Workload({diffusion, 2}, box_mesh({3, 3, 3}), recorder).run_jacobian();
  CHECK_FALSE(recorder->take_sources().empty());
  Workload({diffusion, 2}, box_mesh({12, 12, 12}), recorder).run_levels();
  CHECK(recorder->take_sources().empty());
  Workload({.residual = "exp(m) * u * test(u)", .order = 2, .on_faces = true}, box_mesh({3, 4, 5}), recorder)
      .run_jacobian();
  CHECK(recorder->take_sources().size() == 1);  // the coefficients; their product is a sparse matrix's
}

TEST_CASE("a cell that does not fit in a block says what to lower") {
  const auto recorder = std::make_shared<SourceRecorder>();
  recorder->card.block_threads = 128;
  Workload workload({.residual = diffusion, .degree = 31}, box_mesh({1, 1, 1}), recorder);
  CHECK_THROWS_WITH_AS(workload.run_residual(), doctest::Contains("lower quadrature_degree"), ResourceError);
}
