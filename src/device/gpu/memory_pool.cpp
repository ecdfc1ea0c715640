#include "device/gpu/memory_pool.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>

#include "device/gpu/memory_budget.hpp"
#include "infem/errors.hpp"

namespace infem {

MemoryPool::MemoryPool(Driver& driver, std::size_t bytes) : driver_(driver) {
  const DriverProperties& properties = driver.properties();
  const std::span<std::byte> touch = driver.pin(1);
  touch[0] = std::byte{0};
  for (std::size_t taken = 0; taken < bytes;) {
    const std::size_t size = std::min(bytes - taken, properties.limits.largest_buffer);
    blocks_.push_back({{driver.allocate(size), {&driver}}, {{0, size}}});
    if (!blocks_.back().handle) {
      throw ResourceError(
          fmt::format("cannot reserve {} on {}; lower --device-memory", size_in_words(bytes), properties.description));
    }
    driver.queue_upload(touch, blocks_.back().handle.get(), 0);  // OpenCL allocates at the first use
    taken += size;
  }
  driver.synchronize();
}

void* MemoryPool::allocate(std::size_t bytes) {
  std::optional<Slice> best;
  for (std::size_t block = 0; block < blocks_.size(); ++block) {
    for (const auto& [offset, size] : blocks_[block].gaps) {
      if (size >= bytes && (!best || size < best->bytes)) best = {block, offset, size};
    }
  }
  if (!best) return nullptr;
  const std::size_t alignment = driver_.properties().alignment;
  const std::size_t padded = std::min(best->bytes, (bytes + alignment - 1) / alignment * alignment);
  Block& block = blocks_[best->block];
  void* handle = driver_.slice(block.handle.get(), best->offset, bytes);
  slices_[handle] = {best->block, best->offset, padded};
  block.gaps.erase(best->offset);
  if (padded < best->bytes) block.gaps[best->offset + padded] = best->bytes - padded;
  return handle;
}

void MemoryPool::deallocate(void* handle) noexcept {
  const Slice slice = slices_.extract(handle).mapped();
  driver_.drop_slice(handle);
  auto& gaps = blocks_[slice.block].gaps;
  const auto join_next = [&](auto gap) {
    const auto next = std::next(gap);
    if (next == gaps.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps.erase(next);
  };
  const auto gap = gaps.emplace(slice.offset, slice.bytes).first;
  join_next(gap);
  if (gap != gaps.begin()) join_next(std::prev(gap));
}

}  // namespace infem
