#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "device/gpu/gpu_device.hpp"

namespace infem::gpu {

/// What all the element kernels of one device share.
class Context {
 public:
  /// The same one for as long as something holds it.
  static std::shared_ptr<Context> of(const std::shared_ptr<GpuDevice>& device);
  explicit Context(std::shared_ptr<GpuDevice> device) : device_(std::move(device)) {}

  [[nodiscard]] const std::shared_ptr<GpuDevice>& device() const { return device_; }
  [[nodiscard]] Buffer upload_reals(const std::vector<double>& values, Precision precision) const;

  /// How many batches make a chunk, if each writes `batch_bytes` to the cell buffer.
  [[nodiscard]] std::size_t chunk_batches(std::size_t batch_bytes) const;
  /// At least `bytes` for the results of single cells. The next kernel overwrites them.
  const Buffer& cell_buffer(std::size_t bytes);

  /// Queues a kernel of kernels/item_kernels.cl with `size` threads. `name` is a literal.
  template <class... Arguments>
  void launch_items(std::string_view name, Precision precision, std::size_t size, const Arguments&... arguments) {
    device_->launch(item_kernel(name, precision), item_shape(size), {static_cast<std::int64_t>(size), arguments...});
  }

 private:
  Kernel item_kernel(std::string_view name, Precision precision);
  [[nodiscard]] LaunchShape item_shape(std::size_t size) const;

  std::shared_ptr<GpuDevice> device_;
  Buffer cell_buffer_;
  std::map<std::pair<std::string_view, Precision>, Kernel> item_kernels_;
};

/// The most threads in a block. With no more, each may have all the registers that it can address.
std::size_t block_threads(const GpuLimits& limits);

/// How the source of every element kernel starts.
std::string source_head(Precision precision);

}  // namespace infem::gpu
