#include "device/device.hpp"

#include <algorithm>
#include <iterator>
#include <new>
#include <utility>

#include "infem/errors.hpp"

namespace infem {

Buffer::Buffer(std::shared_ptr<Device> device, std::size_t bytes)
    : device_(std::move(device)), handle_(bytes > 0 ? device_->acquire(bytes) : nullptr), bytes_(bytes) {}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  if (this == &other) return *this;
  if (handle_ != nullptr) device_->recycle(handle_, bytes_);
  device_ = std::move(other.device_);
  handle_ = std::exchange(other.handle_, nullptr);
  bytes_ = std::exchange(other.bytes_, 0);
  return *this;
}

Buffer::~Buffer() {
  if (handle_ != nullptr) device_->recycle(handle_, bytes_);
}

std::vector<double> download(Device& device, Reals x) {
  if (x.size == 0) return {};
  if (x.precision == Precision::float32) {
    std::vector<float> values(x.size);
    device.download(x.handle, 0, x.size * sizeof(float), values.data());
    return {values.begin(), values.end()};
  }
  std::vector<double> values(x.size);
  device.download(x.handle, 0, x.size * sizeof(double), values.data());
  return values;
}

void* Device::acquire(std::size_t bytes) {
  if (const auto [first, last] = spare_blocks_.equal_range(bytes); first != last) {
    const auto newest = std::prev(last);  // the most likely to be in a cache
    void* handle = newest->second;
    spare_blocks_.erase(newest);
    spare_bytes_ -= bytes;
    return handle;
  }
  // Spare blocks of sizes that are no longer asked for must not raise the peak by much.
  if (spare_bytes_ > held_bytes_ / 4 && std::cmp_greater(held_bytes_ + bytes, counters_.peak_bytes)) {
    release_spare_blocks();
  }
  void* handle = allocate(bytes);
  if (handle == nullptr) {
    release_spare_blocks();
    handle = allocate(bytes);
  }
  if (handle == nullptr) throw ResourceError(out_of_memory_message(bytes));
  held_bytes_ += bytes;
  counters_.peak_bytes = std::max(counters_.peak_bytes, static_cast<std::int64_t>(held_bytes_));
  return handle;
}

void Device::recycle(void* handle, std::size_t bytes) noexcept {
  try {
    spare_blocks_.emplace(bytes, handle);
    spare_bytes_ += bytes;
  } catch (const std::bad_alloc&) {
    deallocate(handle, bytes);
    held_bytes_ -= bytes;
  }
}

void Device::release_spare_blocks() noexcept {
  for (const auto& [bytes, handle] : spare_blocks_) deallocate(handle, bytes);
  spare_blocks_.clear();
  held_bytes_ -= std::exchange(spare_bytes_, 0);
}

}  // namespace infem
