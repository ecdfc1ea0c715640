#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>

#include "base/scratch_folder.hpp"
#include "device/gpu/driver.hpp"
#include "device/gpu/program_cache.hpp"
#include "support.hpp"

using namespace infem;
using namespace infem::testing;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view echo_source = R"(
  INFEM_CONSTANT double table[2] = {0.25, 0.5};
  INFEM_FUNCTION double second(INFEM_TABLE double* values) { return values[1]; }
  INFEM_KERNEL(24) void echo(INFEM_GLOBAL double* out, const INFEM_GLOBAL double* absent, int a, int64 b, uint64 c,
                             float d, double e) {
    if (INFEM_THREAD_X != 3 || INFEM_THREAD_Y != 2 || INFEM_THREAD_Z != 1 || INFEM_BLOCK_X != 4 || INFEM_BLOCK_Y != 1) return;
    const double values[8] = {absent ? 1.0 : 0.0, (double)a, (double)b, (double)(c >> 60), d, e, second(table), (double)INFEM_BLOCKS_X};
    for (int i = 0; i < 8; ++i) out[i] = values[i];
  })";

std::vector<fs::path> files_in(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

}  // namespace

TEST_CASE("a kernel gets every type of argument and its place in the grid, and the counters count") {
  const auto device = open_gpu(request_for("opencl"));
  const Kernel echo = device->kernel(echo_source, "echo");
  CHECK(device->kernel(std::string(echo_source), "echo").handle == echo.handle);
  const Buffer out = upload(device, std::vector<double>(8));
  device->launch(echo, {{5, 2, 1}, {4, 3, 2}},
                 {out, Buffer(), -7, std::int64_t{1} << 40U, ~std::uint64_t{0}, 1.5F, 0.1});
  device->launch(echo, LaunchShape::linear(0, 1), {});
  CHECK(download<double>(*device, out) == std::vector<double>{0, -7, 0x1p40, 15, 1.5, 0.1, 0.5, 5});
  const DeviceCounters& counters = device->counters();
  CHECK(std::vector{counters.launches, counters.bytes_to_device, counters.bytes_to_host, counters.peak_bytes} ==
        std::vector<std::int64_t>{1, 64, 64, 64});

  CHECK_THROWS_WITH_AS(device->launch(echo, {}, {out}), "echo takes 7 arguments, not 1", std::logic_error);
  CHECK_THROWS_WITH_AS(device->launch(echo, {}, {out, nullptr, 1, 2, std::uint64_t{3}, 4.0F, 5.0}),
                       saying("argument 4 of echo"), std::logic_error);
  CHECK_THROWS_WITH_AS(device->kernel(echo_source, "missing"), saying("find the kernel missing"), ResourceError);
  CHECK_THROWS_WITH_AS(device->kernel("INFEM_KERNEL(1) void f() { misspelt = 1; }", "f"), saying("misspelt"),
                       ResourceError);
}

TEST_CASE("a hundred vectors against eight take few launches and one download") {
  Device& device = *opencl_device();
  const Buffer x = upload(opencl_device(), std::vector(10, 1.0));
  const std::vector<Reals> list(100, {x.handle(), 10});
  std::vector<double> products(800);
  const DeviceCounters before = device.counters();
  device.inner_products(list, std::span(list).first(8), products);
  CHECK(products == std::vector(800, 10.0));
  CHECK(device.counters().launches - before.launches == 8);
  CHECK(device.counters().bytes_to_host - before.bytes_to_host == 800 * 8);
}

TEST_CASE("OpenCL runs a program from its binary, and refuses other bytes") {
  const auto driver = discover_opencl(false).candidates.front().open();
  const std::string binary =
      driver->compile(with_prelude("INFEM_KERNEL(1) void f(INFEM_GLOBAL char* y) { *y = 42; }"))->binary();
  CHECK(driver->load("not a program, whatever else it may be") == nullptr);
  const auto program = driver->load(binary);
  REQUIRE(program != nullptr);
  void* block = driver->allocate(1);
  const std::span<std::byte> answer = driver->pin(1);
  driver->launch(program->kernel("f"), {}, std::array{KernelArgument(Reals{block})});
  driver->queue_download(block, 0, answer);
  driver->synchronize();
  driver->deallocate(block);
  CHECK(answer[0] == std::byte{42});
}

TEST_CASE("the cache returns what was stored, and nothing from a file with any byte changed or missing") {
  const ScratchFolder folder;
  const ProgramCache cache(folder.path());
  const std::string binary("a\0b\n\xff", 5);
  CHECK_FALSE(cache.find("key"));
  cache.store("key", binary);
  CHECK(cache.find("key") == binary);
  CHECK_FALSE(cache.find("other key"));
  const fs::path file = files_in(folder.path()).at(0);
  for (std::uintmax_t at = 0, size = fs::file_size(file); at < size; ++at) {
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary).seekp(static_cast<std::streamoff>(at)).put('#');
    CHECK_FALSE(cache.find("key"));
    cache.store("key", binary);
    fs::resize_file(file, at);
    CHECK_FALSE(cache.find("key"));
    cache.store("key", binary);
  }
  CHECK(files_in(folder.path()).size() == 1);

  const ProgramCache unwritable(file / "below a file");
  unwritable.store("key", binary);
  CHECK_FALSE(unwritable.find("key"));
}

TEST_CASE("a reader never sees a file that others are writing") {
  const ScratchFolder folder;
  const ProgramCache cache(folder.path());
  const std::string binary(200'000, 'x');
  cache.store("key", binary);
  const auto write = [&] {
    for (int i = 0; i < 40; ++i) cache.store("key", binary);
  };
  const std::array<std::jthread, 2> writers = {std::jthread(write), std::jthread(write)};
  for (int i = 0; i < 80; ++i) CHECK((cache.find("key") == binary));
}

TEST_CASE("a full cache drops what was used least recently") {
  const ScratchFolder folder;
  const ProgramCache cache(folder.path(), 2500);
  for (const char* key : {"used", "unused"}) cache.store(key, std::string(1000, 'x'));
  for (const fs::path& file : files_in(folder.path()))
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  CHECK(cache.find("used"));
  cache.store("new", std::string(1000, 'x'));
  CHECK(cache.find("used"));
  CHECK(cache.find("new"));
  CHECK_FALSE(cache.find("unused"));
}
