#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/kernel.hpp"
#include "device/selection.hpp"

namespace infem {

/// Compiled code on a device. It must not outlive its driver.
class Program {
 public:
  virtual ~Program() = default;
  virtual Kernel kernel(const std::string& name) = 0;
  /// What `Driver::load` makes this program from.
  [[nodiscard]] virtual std::string binary() const = 0;
};

/// A point in a device's queue. It must not outlive its driver.
class Event {
 public:
  virtual ~Event() = default;
  /// Moves the point to the end of the queue.
  virtual void record() = 0;
  /// Waits for the work before the point, if there is one.
  virtual void wait() = 0;
};

struct DriverProperties {
  std::string backend;
  std::string description;
  std::string compiler;  ///< everything but the source that a compiled program depends on
  GpuLimits limits;
  std::size_t alignment = 256;       ///< of the offset of a slice
  bool caches_its_programs = false;  ///< then asking for a binary would only cost time
};

/// An open device with one in-order queue: all that differs between CUDA and OpenCL. Failures are ResourceErrors.
class Driver {
 public:
  virtual ~Driver() = default;

  [[nodiscard]] virtual const DriverProperties& properties() const = 0;
  /// The whole memory where the driver cannot tell what is free.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;

  /// Returns null when the memory runs out.
  virtual void* allocate(std::size_t bytes) = 0;
  /// Queued work may still use the block.
  virtual void deallocate(void* block) noexcept = 0;
  /// A handle to a part of a block.
  virtual void* slice(void* block, std::size_t offset, std::size_t bytes) = 0;
  virtual void drop_slice(void* slice) noexcept = 0;

  /// Page-locked host memory, which the driver owns.
  virtual std::span<std::byte> pin(std::size_t bytes) = 0;
  virtual void queue_upload(std::span<const std::byte> pinned, void* handle, std::size_t offset) = 0;
  virtual void queue_download(void* handle, std::size_t offset, std::span<std::byte> pinned) = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  virtual void synchronize() = 0;

  virtual std::unique_ptr<Program> compile(const std::string& source) = 0;
  /// Returns null if the driver refuses `binary`.
  virtual std::unique_ptr<Program> load(const std::string& binary) = 0;
  virtual void launch(Kernel kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) = 0;
};

/// A device that was found without opening a context on it.
struct Candidate {
  DeviceInfo info;
  bool shares_host_memory = false;
  std::function<std::unique_ptr<Driver>()> open;
};

struct Discovery {
  std::string version;
  std::vector<Candidate> candidates;  ///< never empty
};

// Both throw a ResourceError that says what to install if they find no device.
Discovery discover_cuda(const std::string& driver_library = "libcuda.so.1");
/// With `cards_only`, drivers for CPUs need not be loaded.
Discovery discover_opencl(bool cards_only);

/// `source` as a compiler gets it; the lines in its messages are still those of `source`.
std::string with_prelude(std::string_view source);

}  // namespace infem
