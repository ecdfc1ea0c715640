#include <map>

#include "device/gpu/driver.hpp"
#include "device/gpu/memory_budget.hpp"
#include "device/gpu/memory_pool.hpp"
#include "support.hpp"

using namespace infem;
using namespace infem::testing;

namespace {
constexpr std::size_t kibibyte = 1024;
}

TEST_CASE("a budget is a fraction or a size") {
  for (const char* half : {"0.5", ".5", "50%", "50 %", "5e-1"}) CHECK(MemoryBudget::parse(half).fraction == 0.5);
  CHECK(MemoryBudget::parse("").fraction == 1);
  const std::map<std::string, std::size_t> sizes = {{"4GiB", 4ULL << 30U},      {"500MB", 500'000'000},
                                                    {"1.5 gib", 3ULL << 29U},   {"40G", 40ULL << 30U},
                                                    {"1TB", 1'000'000'000'000}, {"100B", 100}};
  for (const auto& [text, bytes] : sizes) CHECK(MemoryBudget::parse(text).bytes == bytes);
  for (const char* bad :
       {"0", "4", "150%", "-1GiB", "0MB", "GiB", "4GiBs", "0,5", "nan", "infGB", "1e30TB", "half", " "}) {
    INFO(std::string(bad));
    CHECK_THROWS_WITH_AS(MemoryBudget::parse(bad), saying("--device-memory"), InputError);
  }
}

TEST_CASE("a fraction is split among the ranks, a size is not, and the driver keeps some room") {
  constexpr std::size_t gibibyte = std::size_t{1} << 30U;
  CHECK(MemoryBudget::parse("50%").share(80 * gibibyte, 4) == 10 * gibibyte);
  CHECK(MemoryBudget::parse("4GiB").share(80 * gibibyte, 4) == 4 * gibibyte);
  CHECK(MemoryBudget{}.share(80 * gibibyte, 4) == 39 * gibibyte / 2);
}

TEST_CASE("a device warns once before its budget runs out, and then says what was wanted and free") {
  for (const bool reserve : {false, true}) {
    Messages messages;
    const auto device = open_gpu(request_for("opencl", "", "1000KiB", reserve), messages);
    Buffer most(device, 800 * kibibyte);
    CHECK(device->available_bytes() == 200 * kibibyte);
    CHECK(messages.warnings.empty());
    const Buffer more(device, 150 * kibibyte);
    const Buffer yet_more(device, 10 * kibibyte);
    REQUIRE(messages.warnings.size() == 1);
    CHECK(messages.warnings[0].c_str() == saying("--device-memory"));
    for (const char* part : {"41.0 KiB wanted", "40.0 KiB free", "--device-memory"}) {
      CHECK_THROWS_WITH_AS(Buffer(device, 41 * kibibyte), saying(part), ResourceError);
    }
    most = {};
    CHECK(device->available_bytes() == 840 * kibibyte);
    const Buffer in_its_place(device, 790 * kibibyte);
    CHECK(device->counters().peak_bytes == 960 * kibibyte);
  }
}

TEST_CASE("slices of a pool never overlap, and join again") {
  constexpr std::size_t budget = 1024 * kibibyte;
  const auto device = open_gpu(request_for("opencl", "", "1MiB", true));
  std::map<std::uint64_t, std::pair<Buffer, std::vector<std::uint64_t>>> slots;
  for (std::uint64_t step = 0; step < 400; ++step) {
    auto& [buffer, words] = slots[random_key(1, step) % 12];
    CHECK((download<std::uint64_t>(*device, buffer) == words));
    words = random_words(1 + random_key(2, step) % 4000, step);
    buffer = upload(device, words);
  }
  slots.clear();
  CHECK(Buffer(device, budget).handle() != nullptr);
}

TEST_CASE("kernels see slices of a pool as buffers, and a pool in pieces says so") {
  const auto device = open_gpu(request_for("opencl", "", "30KiB", true));
  Buffer first(device, 10 * kibibyte);
  const Buffer second(device, 10 * kibibyte);
  for (const Buffer* buffer : {&second, static_cast<const Buffer*>(&first)}) {
    device->fill({buffer->handle(), 1280}, buffer == &second ? 2 : 1);
  }
  CHECK(download<double>(*device, second) == std::vector(1280, 2.0));
  first = {};
  CHECK_THROWS_WITH_AS(Buffer(device, 15 * kibibyte), saying("not in one piece"), ResourceError);
}

TEST_CASE("a pool larger than the driver's largest buffer is made of several") {
  const auto driver = discover_opencl(false).candidates.front().open();
  const std::size_t largest = driver->properties().limits.largest_buffer;
  if (driver->free_bytes() < 2 * largest) return;  // this driver has no such limit
  MemoryPool pool(*driver, largest + kibibyte);
  CHECK(pool.allocate(largest + 1) == nullptr);
  const std::array slices = {pool.allocate(kibibyte), pool.allocate(largest)};
  CHECK(pool.allocate(1) == nullptr);
  for (void* slice : slices) {
    REQUIRE(slice != nullptr);
    pool.deallocate(slice);
  }
}

TEST_CASE("a freed block serves the next request of its size") {
  for (const auto& device : {cpu_device(), std::shared_ptr<Device>(opencl_device())}) {
    const void* handle = Buffer(device, 12345).handle();
    CHECK(Buffer(device, 12345).handle() == handle);
    CHECK(Buffer(device, 0).handle() == nullptr);
    check_copies(device);
  }
}
