#include "device/gpu/driver_device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include <embedded/known_answer.hpp>
#include <embedded/prelude.hpp>
#include "device/gpu/memory_budget.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr std::string_view remedies =
    "raise --device-memory if it is set, use more cards, or move the solves to the host with --solves cpu";

bool gives_known_answer(const std::shared_ptr<GpuDevice>& device) {
  constexpr std::size_t threads = 256;
  constexpr double step = 0x1p-40;  // lost in single precision
  std::vector<double> values(threads, 0.0);
  const Buffer buffer = upload(device, values);
  device->launch(device->kernel(embedded::known_answer, "known_answer"), LaunchShape::linear(1, threads),
                 {step, buffer});
  device->download(buffer.handle(), 0, buffer.bytes(), values.data());
  for (std::size_t i = 0; i < threads; ++i) {
    if (values[i] != 1 + step * static_cast<double>(threads - 1 - i)) return false;
  }
  return true;
}

}  // namespace

std::string with_prelude(std::string_view source) {
  return fmt::format("{}\n#line 1\n{}\n", embedded::prelude, source);
}

std::shared_ptr<DriverDevice> DriverDevice::open(const Candidate& candidate) {
  auto device = std::make_shared<DriverDevice>(candidate.open(), ProgramCache::of_user());
  if (!gives_known_answer(device)) {
    throw ResourceError(fmt::format("{} gave a wrong answer to a test kernel; {}", device->description(),
                                    candidate.info.is_card ? "check its driver" : "PoCL needs a linker (ld) on PATH"));
  }
  device->release_spare_blocks();
  device->counters_ = {};
  return device;
}

DriverDevice::DriverDevice(std::unique_ptr<Driver> driver, ProgramCache cache)
    : driver_(std::move(driver)), cache_(std::move(cache)), staging_(*driver_), budget_(driver_->free_bytes()) {}

DriverDevice::~DriverDevice() {
  try {
    driver_->synchronize();
  } catch (const ResourceError&) {  // NOLINT(bugprone-empty-catch): nobody is left to use the failed work
  }
  release_spare_blocks();
}

void DriverDevice::set_budget(std::size_t bytes, bool reserve, Reporter& reporter) {
  release_spare_blocks();
  assert(held_bytes() == 0);
  pool_.reset();
  budget_ = bytes;
  reporter_ = &reporter;
  if (reserve) pool_.emplace(*driver_, bytes);
}

void* DriverDevice::allocate(std::size_t bytes) {
  if (bytes > budget_ - held_bytes() || bytes > limits().largest_buffer) return nullptr;
  if (reporter_ != nullptr && available_bytes() - bytes < budget_ / 10) {
    std::exchange(reporter_, nullptr)
        ->warning(fmt::format("over 90% of this rank's {} on {} is in use; if it runs out, {}", size_in_words(budget_),
                              description(), remedies));
  }
  return pool_ ? pool_->allocate(bytes) : driver_->allocate(bytes);
}

void DriverDevice::deallocate(void* handle, std::size_t /*bytes*/) noexcept {
  if (pool_) return pool_->deallocate(handle);
  driver_->deallocate(handle);
}

std::string DriverDevice::out_of_memory_message(std::size_t bytes) const {
  const std::string facts =
      fmt::format("out of memory on {}: {} wanted, with {} free of this rank's budget of {}", description(),
                  size_in_words(bytes), size_in_words(available_bytes()), size_in_words(budget_));
  if (bytes > available_bytes()) return fmt::format("{}; {}", facts, remedies);
  if (bytes > limits().largest_buffer) {
    return fmt::format("{}, but its driver allows only {} in one buffer, whatever --device-memory says; use more ranks",
                       facts, size_in_words(limits().largest_buffer));
  }
  if (pool_) return fmt::format("{}, but not in one piece; do not reserve it up front, or {}", facts, remedies);
  return fmt::format(
      "{}, but only {} on the device; stop the other programs on it, or set --device-memory to what they leave", facts,
      size_in_words(free_bytes()));
}

void DriverDevice::upload(const void* host, void* handle, std::size_t offset_bytes, std::size_t bytes) {
  staging_.upload({static_cast<const std::byte*>(host), bytes}, handle, offset_bytes);
  counters_.bytes_to_device += static_cast<std::int64_t>(bytes);
}

void DriverDevice::download(void* handle, std::size_t offset_bytes, std::size_t bytes, void* host) {
  staging_.download(handle, offset_bytes, {static_cast<std::byte*>(host), bytes});
  counters_.bytes_to_host += static_cast<std::int64_t>(bytes);
}

std::unique_ptr<Program> DriverDevice::load_or_compile(const std::string& source) {
  const DriverProperties& properties = driver_->properties();
  if (properties.caches_its_programs) return driver_->compile(source);
  const std::string key = fmt::format("{}\n{}", properties.compiler, source);
  if (const auto binary = cache_.find(key)) {
    if (auto program = driver_->load(*binary)) return program;
  }
  auto program = driver_->compile(source);
  cache_.store(key, program->binary());
  return program;
}

Kernel DriverDevice::kernel(std::string_view source, const std::string& name) {
  auto& [program, kernels] = programs_[std::string(source)];
  if (!program) program = load_or_compile(with_prelude(source));
  Kernel& kernel = kernels[name];
  if (kernel.handle == nullptr) kernel = program->kernel(name);
  return kernel;
}

void DriverDevice::launch(Kernel kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) {
  if (std::ranges::min(shape.blocks) == 0) return;
  driver_->launch(kernel, shape, arguments);
  ++counters_.launches;
}

}  // namespace infem
