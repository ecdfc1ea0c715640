#include <omp.h>

#include "base/scratch_folder.hpp"
#include "device/gpu/card_choice.hpp"
#include "support.hpp"

using namespace infem;
using namespace infem::testing;

namespace {

std::string backends_for(const std::string& device, const std::string& solves) {
  const Placement placement = open_placement(request_for(device, solves), Communicator::world());
  CHECK((placement.kernels == placement.solves) == (placement.kernels->backend() == placement.solves->backend()));
  return placement.kernels->backend() + " " + placement.solves->backend();
}

/// Each rank's card, then how many ranks are on it.
std::string seating(const std::vector<std::vector<std::string>>& visible) {
  std::string text;
  const std::vector<CardChoice> choices = choose_cards(visible);
  for (std::size_t rank = 0; rank < visible.size(); ++rank) {
    text += visible[rank][choices[rank].index] + std::to_string(choices[rank].sharers);
  }
  return text;
}

}  // namespace

TEST_CASE("ranks spread over the cards that they see") {
  CHECK(seating({5, {"a", "b"}}) == "a3b2a3b2a3");
  CHECK(seating({{"b"}, {"a"}, {"b"}}) == "b2a1b2");
  CHECK(seating({{"a", "b"}, {"a"}}) == "b1a1");
  CHECK(seating({{"a", "b"}, {"c", "d"}, {"b", "a"}, {"c", "d"}}) == "a1c1b1d1");
}

TEST_CASE("the list of back ends has a working CPU and OpenCL device") {
  const std::vector<BackendInfo> backends = list_backends();
  REQUIRE(backends.size() == 3);
  for (const BackendInfo& backend : {backends[0], backends[2]}) {
    CHECK(backend.problem == "");
    CHECK(backend.devices.at(0).double_precision);
    CHECK(backend.devices.at(0).memory_bytes > 0);
  }
  CHECK(backends[1].name == "cuda");
}

TEST_CASE("a missing or broken OpenCL driver is named, with what to install") {
  const ScratchFolder folder;
  const ScopedVariable vendors("OCL_ICD_VENDORS", folder.path().string());
  const ScopedVariable more_vendors("OCL_ICD_FILENAMES", std::nullopt);
  CHECK_THROWS_WITH_AS(open_gpu(request_for("opencl")), saying("pocl-cpu"), ResourceError);
  folder.write("gone.icd", (folder.path() / "libgone.so").string() + "\r\n");
  CHECK_THROWS_WITH_AS(open_gpu(request_for("opencl")), saying("libgone.so: cannot open"), ResourceError);
  CHECK(list_backends().at(2).problem.c_str() == saying("libgone.so"));
}

TEST_CASE("OpenCL cards are described, and known by their UUID or PCI address") {
  const ScopedVariable vendors("OCL_ICD_VENDORS", INFEM_STAND_IN_OPENCL);
  const ScopedVariable registered_twice("OCL_ICD_FILENAMES", INFEM_STAND_IN_OPENCL);
  const std::vector<DeviceInfo> devices = list_backends().at(2).devices;
  REQUIRE(devices.size() == 5);
  CHECK_FALSE(devices[0].is_card);
  CHECK(devices[2].problem == "it has no double precision");
  CHECK(devices[3].identity == "03" + std::string(30, '0'));
  CHECK(devices[4].identity == "0000:04:00.0");
}

TEST_SUITE("parallel") {
  TEST_CASE("OpenCL prefers a card with its own memory and double precision") {
    const ScopedVariable vendors("OCL_ICD_VENDORS", INFEM_STAND_IN_OPENCL);
    const ScopedVariable more_vendors("OCL_ICD_FILENAMES", std::nullopt);
    CHECK_THROWS_WITH_AS(backends_for("opencl", ""), saying("open the device (error -1003)"), ResourceError);
  }

  TEST_CASE("kernels and solves are placed apart, by the request or else by the environment") {
    const ScopedVariable no_device("INFEM_DEVICE", std::nullopt);
    const ScopedVariable no_solves("INFEM_SOLVES", std::nullopt);
    CHECK(backends_for("", "") == "cpu cpu");
    CHECK(backends_for("opencl", "") == "opencl opencl");
    CHECK(backends_for("opencl", "cpu") == "opencl cpu");
    CHECK(backends_for("cpu", "opencl") == "cpu opencl");
    const ScopedVariable device("INFEM_DEVICE", "opencl");
    const ScopedVariable solves("INFEM_SOLVES", "cpu");
    CHECK(backends_for("", "") == "opencl cpu");
    CHECK(backends_for("cpu", "opencl") == "cpu opencl");
  }

  TEST_CASE("a word that cannot be served is an input error on every rank") {
    CHECK_THROWS_WITH_AS(backends_for("GPU0", ""), saying("--device is \"GPU0\""), InputError);
    CHECK_THROWS_WITH_AS(backends_for("cuda", "opencl"), saying("put both on one"), InputError);
    CHECK_THROWS_AS(open_placement(request_for("cpu", "", "lots"), Communicator::world()), InputError);
    const ScopedVariable solves("INFEM_SOLVES", Communicator::world().rank() == 0 ? "host" : "cpu");
    CHECK_THROWS_WITH_AS(backends_for("cpu", ""), saying("INFEM_SOLVES is \"host\""), InputError);
  }

  TEST_CASE("PoCL is never taken for a card, and keeps to the rank's threads") {
    const GpuLimits& limits = opencl_device()->limits();
    if (limits.is_card) return;
    CHECK(limits.compute_units == omp_get_max_threads());
    CHECK_THROWS_AS(backends_for("opencl", "gpu"), ResourceError);
    CHECK(backends_for("auto", "opencl") == "cpu opencl");
  }
}
