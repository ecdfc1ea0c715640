#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "device/gpu/driver.hpp"

namespace infem {

/// Copies between ordinary host memory and a device, through a ring of pinned segments: the host fills or empties one
/// while the device works on another.
class Staging {
 public:
  static constexpr std::size_t segment_bytes = std::size_t{2} << 20U;
  static constexpr std::size_t segment_count = 4;

  explicit Staging(Driver& driver);

  /// Waits for the device only when the whole ring is in flight.
  void upload(std::span<const std::byte> host, void* handle, std::size_t offset);
  void download(void* handle, std::size_t offset, std::span<std::byte> host);

 private:
  /// Up to `bytes` of pinned memory that no queued copy uses.
  std::span<std::byte> take(std::size_t bytes);

  Driver& driver_;
  std::span<std::byte> ring_;
  std::array<std::unique_ptr<Event>, segment_count> copied_;  // follows the last copy that uses each segment
  std::size_t segment_ = 0;
  std::size_t used_ = 0;  // of the current segment
};

}  // namespace infem
