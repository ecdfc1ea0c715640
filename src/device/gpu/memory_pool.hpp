#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "device/gpu/driver.hpp"

namespace infem {

/// Device memory that is taken at once and handed out in slices. The queue runs in order, so a slice can be handed out
/// again while queued work still uses it.
class MemoryPool {
 public:
  /// Takes `bytes` in as few blocks as the driver allows. Throws ResourceError if it cannot.
  MemoryPool(Driver& driver, std::size_t bytes);

  /// A slice of the smallest gap that fits; null if none does.
  void* allocate(std::size_t bytes);
  void deallocate(void* handle) noexcept;

 private:
  struct Release {
    Driver* driver;
    void operator()(void* block) const { driver->deallocate(block); }
  };
  struct Block {
    std::unique_ptr<void, Release> handle;
    std::map<std::size_t, std::size_t> gaps;  // the size at each offset; no two touch
  };
  struct Slice {
    std::size_t block, offset, bytes;
  };

  Driver& driver_;
  std::vector<Block> blocks_;
  std::unordered_map<void*, Slice> slices_;
};

}  // namespace infem
