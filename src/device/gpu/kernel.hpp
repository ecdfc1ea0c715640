#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "device/device.hpp"
#include "device/entry_update.hpp"

namespace infem {

/// A compiled kernel, borrowed from the device that compiled it and valid as long as that device.
struct Kernel {
  void* handle = nullptr;
};

/// A grid of blocks of threads. `blocks[1]` and `blocks[2]` are at most 65535.
struct LaunchShape {
  std::array<std::size_t, 3> blocks = {1, 1, 1};
  std::array<std::size_t, 3> threads = {1, 1, 1};  ///< of one block; no more than its INFEM_KERNEL allows

  static LaunchShape linear(std::size_t blocks, std::size_t threads) { return {{blocks, 1, 1}, {threads, 1, 1}}; }
};

/// One argument of a launch. The type must be the parameter's exactly: std::int32_t for `int`, std::int64_t for `int64`
/// and std::uint64_t for `uint64`. An empty buffer or `nullptr` arrives as a null pointer. OpenCL has no addresses
/// within a buffer, so an offset is an argument of its own.
class KernelArgument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): arguments are written as a braced list of values
  KernelArgument(const Buffer& buffer) { store(buffer.handle()); }
  KernelArgument(Reals reals) { store(reals.handle); }
  KernelArgument(std::nullptr_t) { store(static_cast<void*>(nullptr)); }
  template <class T>
    requires std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> || std::same_as<T, std::uint64_t> ||
             std::same_as<T, float> || std::same_as<T, double>
  KernelArgument(T number) {
    store(number);
  }
  // NOLINTEND(google-explicit-constructor)

  /// `value` as a float or as a double.
  static KernelArgument real(double value, Precision precision) {
    return precision == Precision::float32 ? KernelArgument(static_cast<float>(value)) : KernelArgument(value);
  }

  [[nodiscard]] const void* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  template <class T>
  void store(T value) {
    std::memcpy(bytes_.data(), static_cast<const void*>(&value), sizeof(T));
    size_ = sizeof(T);
  }

  alignas(8) std::array<std::byte, 8> bytes_{};
  std::size_t size_ = 0;
};

/// For UPDATE_PARAMETERS of kernels/updates.cl.
inline auto update_arguments(const EntryUpdate& update, Precision precision) {
  return std::tuple(static_cast<std::int32_t>(update.kind), update.load, update.x, update.inverse_diagonal,
                    KernelArgument::real(update.momentum, precision), KernelArgument::real(update.step, precision));
}

/// What kernels must fit in, and what sizes their grids.
struct GpuLimits {
  std::size_t shared_bytes = 0;    ///< of INFEM_SHARED arrays in one block
  std::size_t block_threads = 0;   ///< in one block
  std::size_t compute_units = 0;   ///< multiprocessors
  std::size_t largest_buffer = 0;  ///< in bytes
  bool is_card = false;            ///< false for a CPU behind OpenCL
};

}  // namespace infem
