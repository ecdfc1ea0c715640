#include <dlfcn.h>

#include <bit>
#include <filesystem>

#include "base/scratch_folder.hpp"
#include "device/gpu/driver.hpp"
#include "device/support.hpp"
#include "stand_in/state.hpp"

using namespace infem;
using namespace infem::testing;
namespace fs = std::filesystem;

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// Once the stand-in is loaded, the loader answers with it to the name libcuda.so.1.
stand_in::State& loaded_state() {
  static void* library = dlopen(INFEM_STAND_IN_CUDA, RTLD_NOW);
  REQUIRE(library != nullptr);
  return *reinterpret_cast<decltype(&stand_in_state)>(dlsym(library, "stand_in_state"))();
}

/// A machine with the stand-in, no OpenCL and an empty cache. Every test ends with all released and nothing misused.
struct Machine {
  Machine() { driver = {}; }
  ~Machine() {
    CHECK(driver.live_objects == 0);
    CHECK(driver.context_depth == 0);
    CHECK(driver.misuses == 0);
  }

  [[nodiscard]] fs::path cached_program() const { return *fs::directory_iterator(folder.path() / "infem/kernels"); }

  Placement open_on_all(const std::string& word) { return open_placement(request_for(word), world, messages); }

  stand_in::State& driver = loaded_state();
  ScratchFolder folder;
  ScopedVariable cache{"XDG_CACHE_HOME", folder.path().string()};
  ScopedVariable vendors{"OCL_ICD_VENDORS", folder.path().string()};
  ScopedVariable more_vendors{"OCL_ICD_FILENAMES", std::nullopt};
  Communicator world = Communicator::world();
  Messages messages;
};

void open_cuda() { open_gpu(request_for("cuda")); }

}  // namespace

TEST_CASE_FIXTURE(Machine, "each word for a card opens it once, and cpu opens nothing") {
  CHECK(open_placement(request_for("cpu"), Communicator::self()).solves == cpu_device());
  CHECK(driver.opened_cards.empty());
  for (const char* word : {"gpu", "auto", "cuda"}) {
    driver.opened_cards.clear();
    const Placement placement = open_placement(request_for(word, "gpu"), Communicator::self(), messages);
    CHECK(placement.kernels->backend() == "cuda");
    CHECK(placement.kernels->description() == "Card 1 (sm_90)");
    CHECK(placement.solves == placement.kernels);
    CHECK(driver.opened_cards.size() == 1);
  }
  CHECK(messages.notes == std::vector<std::string>{"auto takes Card 1 (sm_90) through cuda"});
}

TEST_CASE_FIXTURE(Machine, "a driver that cannot serve says why") {
  CHECK_THROWS_WITH_AS(discover_cuda((folder.path() / "libcuda.so.1").string()), saying("no usable NVIDIA driver"),
                       ResourceError);
  CHECK_THROWS_WITH_AS(discover_cuda("libm.so.6"), saying("lacks the function cuInit"), ResourceError);
  const char* reason = "";
  const ScopedVariable visible("CUDA_VISIBLE_DEVICES", "7");
  SUBCASE("no card") {
    driver.cards.clear();
    reason = "no card with CUDA_VISIBLE_DEVICES=\"7\"";
  }
  SUBCASE("it does not start") {
    driver.init_result = 803;
    reason = "start its driver: the stand-in's error (error 803)";
  }
  SUBCASE("it is too old") {
    driver.version = 11080;
    reason = "CUDA 11.8 is too old";
  }
  SUBCASE("the card is too old") {
    driver.cards[0].architecture = 35;
    reason = "not for this card's sm_35";
  }
  SUBCASE("kernels report success and do not run") {
    driver.runs_kernels = false;
    reason = "wrong answer";
  }
  SUBCASE("launches fail") {
    driver.launch_result = 719;
    reason = "launch a kernel";
  }
  CHECK_THROWS_WITH_AS(open_cuda(), saying(reason), ResourceError);
  CHECK_THROWS_WITH_AS(open_gpu(request_for("gpu")), saying(reason), ResourceError);
  CHECK_FALSE(list_backends().at(1).problem.empty());
  CHECK(open_placement(request_for("auto"), Communicator::self(), messages).kernels == cpu_device());
  CHECK(messages.notes.at(0).c_str() == saying(reason));
}

TEST_CASE_FIXTURE(Machine, "the list has every card, and a run passes over those that it cannot use") {
  driver.cards = {{.uuid = 0xab, .architecture = 35}, {.uuid = 2, .architecture = 80}};
  const BackendInfo cuda = list_backends().at(1);
  CHECK(cuda.problem.empty());
  CHECK(cuda.version.starts_with("driver for CUDA 13.0, NVRTC 1"));
  REQUIRE(cuda.devices.size() == 2);
  CHECK(cuda.devices[0].identity == "ab" + std::string(30, '0'));
  CHECK_FALSE(cuda.devices[0].problem.empty());
  CHECK(cuda.devices[1].problem.empty());
  CHECK(cuda.devices[1].memory_bytes == 1024 * mebibyte);
  CHECK(open_gpu(request_for("gpu"))->description() == "Card 2 (sm_80)");
}

TEST_CASE_FIXTURE(Machine, "a known card gets machine code, and one newer than the compiler gets PTX") {
  open_cuda();
  CHECK(driver.images.back().starts_with("\177ELF"));
  driver.cards[0].architecture = 200;
  open_cuda();
  CHECK(driver.images.back().c_str() == saying(".entry known_answer"));
}

TEST_CASE_FIXTURE(Machine, "a launch passes its shape and arguments and does not wait") {
  const auto device = open_gpu(request_for("cuda"));
  CHECK(device->limits().shared_bytes == 49152);
  CHECK(device->limits().compute_units == 132);
  const Kernel kernel = device->kernel("INFEM_KERNEL(64) void f() {}", "f");
  const int waits = driver.waits;
  const Buffer buffer = upload(device, std::vector<double>(100));
  driver.argument_sizes = {8, 8, 4, 8, 8, 4, 8};
  device->launch(kernel, {{7, 6, 5}, {4, 3, 2}},
                 {buffer, nullptr, -2, std::int64_t{1} << 40U, ~std::uint64_t{0}, 1.5F, 2.5});
  CHECK(driver.shape == std::array<unsigned, 6>{7, 6, 5, 4, 3, 2});
  CHECK(driver.arguments == std::vector<std::uint64_t>{std::bit_cast<std::uint64_t>(buffer.handle()), 0, 0xfffffffe,
                                                       0x10000000000, 0xffffffffffffffff, 0x3fc00000,
                                                       0x4004000000000000});
  CHECK(driver.waits == waits);
  CHECK(driver.context_depth == 0);
}

TEST_CASE_FIXTURE(Machine, "a compile error carries the log, with the source's own line") {
  const auto device = open_gpu(request_for("cuda"));
  for (const char* part : {"kernels.cu(2)", "misspelt"}) {
    CHECK_THROWS_WITH_AS(device->kernel("INFEM_KERNEL(1) void f() {\nmisspelt = 1; }", "f"), saying(part),
                         ResourceError);
  }
}

TEST_CASE_FIXTURE(Machine, "copies survive a driver that runs them as late as it may") {
  check_copies(open_gpu(request_for("cuda")));
}

TEST_CASE_FIXTURE(Machine, "the budget follows the free memory, and is taken only on request") {
  CHECK(open_gpu(request_for("cuda"))->budget_bytes() == 60 * mebibyte);
  CHECK(open_gpu(request_for("cuda", "", "1GiB"), messages)->budget_bytes() == 60 * mebibyte);
  CHECK(messages.warnings.at(0).c_str() == saying("asks for 1.0 GiB, but only 60.0 MiB"));
  CHECK_THROWS_WITH_AS(open_gpu(request_for("cuda", "", "1GiB", true)), saying("--device-memory"), ResourceError);
  for (const bool reserve : {false, true}) {
    const auto device = open_gpu(request_for("cuda", "", "25%", reserve));
    CHECK(device->available_bytes() == 16 * mebibyte);
    CHECK(driver.cards[0].free_bytes == (reserve ? 48 : 64) * mebibyte);
    const int allocations = driver.allocations;
    const Buffer buffer(device, mebibyte);
    CHECK(driver.allocations == allocations + (reserve ? 0 : 1));
  }
}

TEST_CASE_FIXTURE(Machine, "memory that another program takes during the run is reported, and the device lives on") {
  const auto device = open_gpu(request_for("cuda"));
  driver.cards[0].free_bytes = 3 * mebibyte;
  CHECK_THROWS_WITH_AS(Buffer(device, 8 * mebibyte), saying("8.0 MiB wanted"), ResourceError);
  CHECK_THROWS_WITH_AS(Buffer(device, 8 * mebibyte), saying("only 3.0 MiB on the device"), ResourceError);
  upload(device, std::vector<char>(2 * mebibyte));  // a spare block, still being written, has to make room
  CHECK(Buffer(device, 3 * mebibyte).handle() != nullptr);
}

TEST_CASE_FIXTURE(Machine, "a program is compiled again only if its file is damaged or the driver refuses it") {
  const auto is_compiled_again = [&] {
    const fs::path before = folder.path() / "before";  // a new file replaces the old one, so a link tells them apart
    fs::create_hard_link(cached_program(), before);
    open_cuda();
    const bool replaced = !fs::equivalent(before, cached_program());
    fs::remove(before);
    return replaced;
  };
  open_cuda();
  CHECK_FALSE(is_compiled_again());
  driver.modules_to_refuse = 1;
  CHECK(is_compiled_again());
  fs::resize_file(cached_program(), fs::file_size(cached_program()) - 1);
  CHECK(is_compiled_again());
  CHECK_FALSE(is_compiled_again());

  driver.cards[0].architecture = 80;
  open_cuda();
  CHECK(std::distance(fs::directory_iterator(cached_program().parent_path()), {}) == 2);
}

TEST_SUITE("parallel") {
  TEST_CASE_FIXTURE(Machine, "ranks that see all cards take one each and open no other") {
    driver.cards = {{.uuid = 1}, {.uuid = 2}, {.uuid = 3}};
    CHECK(open_on_all("gpu").kernels->budget_bytes() == 60 * mebibyte);
    CHECK(driver.opened_cards == std::vector{world.rank()});
    CHECK(messages.warnings.empty());
  }

  TEST_CASE_FIXTURE(Machine, "ranks that each see a different first card do not share") {
    driver.cards[0].uuid = world.rank();
    CHECK(open_on_all("gpu").kernels->budget_bytes() == 60 * mebibyte);
    CHECK(messages.warnings.empty());
  }

  TEST_CASE_FIXTURE(Machine, "ranks on one card split its memory and are all warned") {
    driver.cards[0].free_bytes = 48 * mebibyte;
    CHECK(open_on_all("gpu").kernels->budget_bytes() == 45 * mebibyte / world.size());
    CHECK(messages.warnings.size() == (world.size() > 1 ? 1 : 0));
  }

  TEST_CASE_FIXTURE(Machine, "a card that fails on one rank fails on all") {
    const bool last = world.rank() == world.size() - 1;
    SUBCASE("missing") { driver.cards.resize(last ? 0 : 1); }
    SUBCASE("broken") { driver.runs_kernels = !last; }
    CHECK_THROWS_AS(open_on_all("gpu"), ResourceError);
    CHECK(open_on_all("auto").kernels == cpu_device());
    CHECK(messages.notes.size() == 1);
  }
}
