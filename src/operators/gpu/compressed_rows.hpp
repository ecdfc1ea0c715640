#pragma once

#include <memory>

#include "device/gpu/gpu_device.hpp"
#include "operators/sparse_matrix.hpp"

namespace infem::gpu {

class CompressedRows final : public DeviceRows {
 public:
  /// So many rows of the matrix share an entry of `group_starts`.
  static constexpr int row_group = 32;

  CompressedRows(const std::shared_ptr<Device>& device, const HostMatrix& matrix, Rows rows);

  void multiply(std::span<const Reals> ys, std::span<const Reals> xs, double b, const Sequel& sequel) const override;

  [[nodiscard]] const SparseRows& rows() const { return rows_; }
  /// If rows are left out: where each group starts among the listed ones, so that a thread can find its own.
  [[nodiscard]] const Buffer& group_starts() const { return group_starts_; }

 private:
  std::shared_ptr<GpuDevice> device_;
  SparseRows rows_;
  Buffer group_starts_;
};

}  // namespace infem::gpu
