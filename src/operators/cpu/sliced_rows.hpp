#pragma once

#include <cstdint>
#include <vector>

#include "operators/sparse_matrix.hpp"

namespace infem::cpu {

/// A sparse matrix in slices of eight rows, whose entries are interleaved and padded to one length. The rows of a slice
/// are the lanes of SIMD vectors, so none ends in a mispredicted branch and a sum across lanes. For a block, the
/// lanes are its columns instead, which spares the gathers.
class SlicedRows final : public DeviceRows {
 public:
  SlicedRows(const HostMatrix& matrix, Rows rows);

  void multiply(std::span<const Reals> ys, std::span<const Reals> xs, double b, const Sequel& sequel) const override;

 private:
  std::int32_t column_count_ = 0;
  std::vector<std::int32_t> rows_;
  std::vector<std::int64_t> offsets_ = {0};
  Buffer columns_, values_;
};

}  // namespace infem::cpu
