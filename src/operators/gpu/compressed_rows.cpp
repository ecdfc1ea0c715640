#include "operators/gpu/compressed_rows.hpp"

#include <cassert>
#include <numeric>
#include <vector>

namespace infem::gpu {

CompressedRows::CompressedRows(const std::shared_ptr<Device>& device, const HostMatrix& matrix, Rows rows)
    : device_(std::dynamic_pointer_cast<GpuDevice>(device)),
      rows_(rows == Rows::all ? upload_rows(device, matrix) : upload_filled_rows(device, matrix)) {
  if (rows == Rows::all) return;
  std::vector<std::int32_t> starts(matrix.row_count() / row_group + 2, 0);
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    if (matrix.offsets[row + 1] > matrix.offsets[row]) ++starts[row / row_group + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  group_starts_ = upload(device, starts);
}

void CompressedRows::multiply(std::span<const Reals> ys, std::span<const Reals> xs, double b,
                              const Sequel& sequel) const {
  assert(!sequel || (b == 0 && sequel.constraints == nullptr));
  for (std::size_t i = 0; i < xs.size(); ++i) {
    if (sequel) {
      device_->multiply_and_update(ys[i], rows_, xs[i], sequel.update(i));
    } else {
      device_->multiply_sparse(ys[i], 1, rows_, xs[i], b);
    }
  }
}

}  // namespace infem::gpu
