#pragma once

#include <cstdint>
#include <vector>

#include "operators/sparse_matrix.hpp"

namespace infem::cpu {

/// A sparse matrix in slices of eight rows, whose entries are interleaved and padded to one length. The rows of a slice
/// are the lanes of SIMD vectors, so none ends in a mispredicted branch and a sum across lanes.
class SlicedRows final : public DeviceRows {
 public:
  SlicedRows(const HostMatrix& matrix, Rows rows);

  void multiply(Reals y, Reals x, double b) const override;

 private:
  template <class Y, class X>
  void multiply_typed(Y* y, const X* x, double b) const;

  std::vector<std::int32_t> rows_;
  std::vector<std::int64_t> offsets_ = {0};
  Buffer columns_, values_;
};

}  // namespace infem::cpu
