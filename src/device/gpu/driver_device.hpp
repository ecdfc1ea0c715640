#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/reporter.hpp"
#include "device/gpu/driver.hpp"
#include "device/gpu/gpu_device.hpp"
#include "device/gpu/memory_pool.hpp"
#include "device/gpu/program_cache.hpp"
#include "device/gpu/staging.hpp"

namespace infem {

/// The memory, copies and programs of a GpuDevice, on either driver.
class DriverDevice final : public GpuDevice {
 public:
  /// Opens `candidate` and runs a kernel with a known answer, since some broken drivers report only success.
  /// Throws ResourceError if that fails.
  static std::shared_ptr<DriverDevice> open(const Candidate& candidate);
  DriverDevice(std::unique_ptr<Driver> driver, ProgramCache cache);
  ~DriverDevice() override;

  /// On the whole card, whoever uses the rest.
  [[nodiscard]] std::size_t free_bytes() const { return driver_->free_bytes(); }
  /// For a device without buffers. With `reserve`, the budget is taken now. `reporter` is warned when it runs low.
  void set_budget(std::size_t bytes, bool reserve, Reporter& reporter);

  [[nodiscard]] std::string backend() const override { return driver_->properties().backend; }
  [[nodiscard]] std::string description() const override { return driver_->properties().description; }
  [[nodiscard]] std::size_t budget_bytes() const override { return budget_; }
  [[nodiscard]] const GpuLimits& limits() const override { return driver_->properties().limits; }

  void upload(const void* host, void* handle, std::size_t offset_bytes, std::size_t bytes) override;
  void download(void* handle, std::size_t offset_bytes, std::size_t bytes, void* host) override;
  void synchronize() override { driver_->synchronize(); }

  Kernel kernel(std::string_view source, const std::string& name) override;
  using GpuDevice::launch;
  void launch(Kernel kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) override;

 private:
  struct LoadedProgram {
    std::unique_ptr<Program> program;
    std::map<std::string, Kernel> kernels;
  };

  void* allocate(std::size_t bytes) override;
  void deallocate(void* handle, std::size_t bytes) noexcept override;
  [[nodiscard]] std::string out_of_memory_message(std::size_t bytes) const override;
  std::unique_ptr<Program> load_or_compile(const std::string& source);

  std::unique_ptr<Driver> driver_;  // first, so that it goes last
  ProgramCache cache_;
  Staging staging_;
  std::optional<MemoryPool> pool_;
  std::unordered_map<std::string, LoadedProgram> programs_;  // by source
  std::size_t budget_;
  Reporter* reporter_ = nullptr;  // null once it has been warned
};

}  // namespace infem
