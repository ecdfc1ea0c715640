#include "operators/gpu/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include <embedded/entries.hpp>
#include <embedded/item_kernels.hpp>
#include <embedded/updates.hpp>
#include "mesh/mesh.hpp"
#include "operators/gpu/compressed_rows.hpp"

namespace infem::gpu {

std::shared_ptr<Context> Context::of(const std::shared_ptr<GpuDevice>& device) {
  static std::mutex mutex;
  static std::map<const GpuDevice*, std::weak_ptr<Context>> known;
  const std::scoped_lock lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  auto context = known[device.get()].lock();
  if (!context) known[device.get()] = context = std::make_shared<Context>(device);
  return context;
}

Buffer Context::upload_reals(const std::vector<double>& values, Precision precision) const {
  if (precision == Precision::float64) return upload(device_, values);
  return upload(device_, std::vector<float>(values.begin(), values.end()));
}

std::size_t Context::chunk_batches(std::size_t batch_bytes) const {
  if (const std::size_t cells = device_->chunk_cells(); cells > 0) return (cells - 1) / batch_size + 1;
  // That is 620,000 second-order hexahedra, or 10 million threads: some forty times what the largest cards hold at
  // once.
  constexpr std::size_t enough = std::size_t{128} << 20U;
  const std::size_t affordable = std::max(cell_buffer_.bytes(), device_->available_bytes() / 8);
  return std::max<std::size_t>(1, std::min({enough, affordable, device_->limits().largest_buffer}) / batch_bytes);
}

const Buffer& Context::cell_buffer(std::size_t bytes) {
  if (cell_buffer_.bytes() < bytes) {
    cell_buffer_ = {};
    cell_buffer_ = Buffer(device_, bytes);
  }
  return cell_buffer_;
}

Kernel Context::item_kernel(std::string_view name, Precision precision) {
  Kernel& kernel = item_kernels_[{name, precision}];
  if (kernel.handle == nullptr) {
    kernel = device_->kernel(fmt::format("{}#define THREADS {}\n#define ROW_GROUP {}\n{}{}", source_head(precision),
                                         block_threads(device_->limits()), CompressedRows::row_group, embedded::updates,
                                         embedded::item_kernels),
                             std::string(name));
  }
  return kernel;
}

LaunchShape Context::item_shape(std::size_t size) const {
  const std::size_t threads = block_threads(device_->limits());
  return LaunchShape::linear((size + threads - 1) / threads, threads);
}

std::size_t block_threads(const GpuLimits& limits) { return std::min<std::size_t>(256, limits.block_threads); }

std::string source_head(Precision precision) {
  return fmt::format("typedef {} real;\n#define BATCH {}\n{}", precision == Precision::float32 ? "float" : "double",
                     batch_size, embedded::entries);
}

}  // namespace infem::gpu
