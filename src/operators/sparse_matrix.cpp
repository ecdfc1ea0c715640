#include "operators/sparse_matrix.hpp"

#include <limits>
#include <numeric>
#include <utility>

#include "infem/errors.hpp"
#include "operators/cpu/sliced_rows.hpp"
#include "operators/gpu/compressed_rows.hpp"

namespace infem {

void HostMatrix::end_row() {
  if (columns.size() > std::numeric_limits<std::int32_t>::max()) {
    throw ResourceError("an assembled matrix has more than 2^31 entries on one rank; use more ranks");
  }
  offsets.push_back(static_cast<std::int32_t>(columns.size()));
}

std::vector<double> HostMatrix::diagonal() const {
  std::vector<double> entries(row_count(), 0.0);
  for (std::int32_t row = 0; row < row_count(); ++row) {
    for (std::int32_t k = offsets[row]; k < offsets[row + 1]; ++k) {
      if (columns[k] == row) entries[row] = values[k];
    }
  }
  return entries;
}

HostMatrix HostMatrix::local_transpose(std::int32_t column_count) const {
  HostMatrix result{nullptr, std::vector<std::int32_t>(column_count + 1, 0), columns, values};
  for (const std::int32_t column : columns) ++result.offsets[column + 1];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<std::int32_t> next = result.offsets;
  for (std::int32_t row = 0; row < row_count(); ++row) {
    for (std::int32_t k = offsets[row]; k < offsets[row + 1]; ++k) {
      const std::int32_t place = next[columns[k]]++;
      result.columns[place] = row;
      result.values[place] = values[k];
    }
  }
  return result;
}

SparseRows upload_rows(const std::shared_ptr<Device>& device, const HostMatrix& matrix) {
  return {static_cast<std::size_t>(matrix.row_count()),
          matrix.columns.size(),
          {},
          upload(device, matrix.offsets),
          upload(device, matrix.columns),
          upload(device, matrix.values)};
}

SparseRows upload_filled_rows(const std::shared_ptr<Device>& device, HostMatrix matrix) {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> offsets = {0};
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    if (matrix.offsets[row + 1] == matrix.offsets[row]) continue;
    rows.push_back(row);
    offsets.push_back(matrix.offsets[row + 1]);
  }
  matrix.offsets = std::move(offsets);
  SparseRows result = upload_rows(device, matrix);
  result.rows = upload(device, rows);
  return result;
}

std::unique_ptr<const DeviceRows> DeviceRows::make(const std::shared_ptr<Device>& device, const HostMatrix& matrix,
                                                   Rows rows) {
  if (device == cpu_device()) return std::make_unique<cpu::SlicedRows>(matrix, rows);
  return std::make_unique<gpu::CompressedRows>(device, matrix, rows);
}

SparseMatrix::SparseMatrix(const HostMatrix& matrix, const std::shared_ptr<Device>& device)
    : column_layout_(device, matrix.column_map), ghosts_(device, matrix.column_map->ghosts().size() * sizeof(double)) {
  if (matrix.column_map->ghosts().empty()) {
    owned_columns_ = DeviceRows::make(device, matrix);
    return;
  }
  const std::int32_t owned = matrix.column_map->owned();
  HostMatrix inner;
  HostMatrix outer;
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    for (std::int32_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const std::int32_t column = matrix.columns[k];
      if (column < owned) {
        inner.add(column, matrix.values[k]);
      } else {
        outer.add(column - owned, matrix.values[k]);
      }
    }
    inner.end_row();
    outer.end_row();
  }
  owned_columns_ = DeviceRows::make(device, inner);
  ghost_columns_ = DeviceRows::make(device, outer, DeviceRows::Rows::filled);
}

void SparseMatrix::multiply(std::span<const Vector> xs, std::span<Vector> ys, double b, const Sequel& sequel) const {
  const Reals ghosts{ghosts_.handle(), column_layout_.map().ghosts().size(), xs.front().precision()};
  const std::vector<Reals> inputs = owned_entries(xs), outputs = owned_entries(ys);
  column_layout_.begin_update(inputs);
  owned_columns_->multiply(outputs, inputs, b, ghost_columns_ ? Sequel() : sequel);
  for (std::size_t column = 0; column < xs.size(); ++column) {
    column_layout_.end_update(column, ghosts, 0);
    if (ghost_columns_) ghost_columns_->multiply({&outputs[column], 1}, {&ghosts, 1}, 1, {});
  }
  if (ghost_columns_) sequel.run();
}

}  // namespace infem
