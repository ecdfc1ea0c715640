#include <doctest/doctest.h>

#include <optional>
#include <tuple>

#include "device/gpu/driver.hpp"
#include "device/gpu/nvrtc.hpp"
#include "device/gpu/vector_sources.hpp"
#include "infem/errors.hpp"

using namespace infem;

TEST_CASE("every vector kernel compiles for sm_80 and sm_90 and stays in registers") {
  for (const int architecture : {80, 90}) {
    auto kernels = cuda_kernel_usage(vector_sources::entrywise(), architecture);
    CHECK(kernels.size() == 2 * 7 + 4 * 3);
    const auto reductions = cuda_kernel_usage(vector_sources::reductions(), architecture);
    CHECK(reductions.size() == 2 * 6 + 2);
    kernels.insert(kernels.end(), reductions.begin(), reductions.end());
    for (const KernelUsage& kernel : kernels) {
      INFO(kernel.name, " for sm_", architecture);
      CHECK(kernel.registers > 0);
      CHECK(kernel.registers <= 128);  // two blocks on a multiprocessor
      CHECK(kernel.spill_bytes == 0);
      CHECK(kernel.stack_bytes == 0);
      CHECK(kernel.shared_bytes <= 32768);  // the least that OpenCL promises
    }
  }
}

TEST_CASE("a kernel that cannot stay in registers is reported") {
  const auto kernels = cuda_kernel_usage(R"(
    INFEM_KERNEL(1024) void crowded(volatile double* x) {
      INFEM_SHARED double tile[100];
      double kept[80];
      INFEM_UNROLL for (int i = 0; i < 80; ++i) kept[i] = x[i];
      tile[INFEM_THREAD_X] = x[0];
      INFEM_BARRIER();
      INFEM_UNROLL for (int i = 0; i < 80; ++i) x[i] = kept[79 - i] * tile[i];
    })",
                                         90);
  REQUIRE(kernels.size() == 1);
  CHECK(kernels[0].name == "crowded");
  CHECK(kernels[0].registers <= 64);
  CHECK(kernels[0].spill_bytes > 0);
  CHECK(kernels[0].stack_bytes > 0);
  CHECK(kernels[0].shared_bytes == 800);
}

TEST_CASE("NVRTC 13, where it is installed, compiles too and refuses the cards that it dropped") {
  std::optional<Nvrtc> nvrtc;
  try {
    nvrtc.emplace(13, 13);
  } catch (const ResourceError& error) {
    MESSAGE("not checked: ", std::string(error.what()));
    return;
  }
  const auto kernels = nvrtc->usage(with_prelude(vector_sources::reductions()), 90);
  CHECK(kernels.size() == 2 * 6 + 2);
  for (const KernelUsage& kernel : kernels) CHECK(kernel.spill_bytes == 0);
  CHECK_THROWS_WITH_AS(std::ignore = nvrtc->target_option(70), doctest::Contains("sm_75 and later"), ResourceError);
}

TEST_CASE("a missing NVRTC says what to install") {
  CHECK_THROWS_WITH_AS(Nvrtc(99, 99), doctest::Contains("install cuda-nvrtc"), ResourceError);
}
