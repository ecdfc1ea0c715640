#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "operators/operator.hpp"

namespace infem {

/// This rank's rows of a sparse matrix, on the host.
struct HostMatrix {
  std::shared_ptr<const IndexMap> column_map;  ///< `columns` are its local numbers
  std::vector<std::int32_t> offsets = {0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  [[nodiscard]] std::int32_t row_count() const { return static_cast<std::int32_t>(offsets.size()) - 1; }
  void add(std::int32_t column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }
  /// Throws ResourceError beyond 2³¹ entries.
  void end_row();
  [[nodiscard]] std::vector<double> diagonal() const;
  /// Its rows and columns are exchanged. The rows may be any of this rank's; `column_map` becomes null.
  [[nodiscard]] HostMatrix local_transpose(std::int32_t column_count) const;
};

/// Rows of a matrix in the form that one device multiplies fastest.
class DeviceRows {
 public:
  enum class Rows : std::uint8_t { all, filled };
  /// With the columns as they are. Rows that are left out are never written.
  static std::unique_ptr<const DeviceRows> make(const std::shared_ptr<Device>& device, const HostMatrix& matrix,
                                                Rows rows = Rows::all);
  virtual ~DeviceRows() = default;
  /// y = A x + b y for each column; y is not read if b is 0. The precisions may differ. `sequel` may be empty, and
  /// must be if rows are left out or b is not 0.
  virtual void multiply(std::span<const Reals> ys, std::span<const Reals> xs, double b, const Sequel& sequel) const = 0;
};

/// A sparse matrix in double precision on a device. Its vectors may have either precision and any ghosts.
class SparseMatrix final : public BlockOperator {
 public:
  SparseMatrix(const HostMatrix& matrix, const std::shared_ptr<Device>& device);

  void apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const override {
    multiply(xs, ys, 0, sequel);
  }
  /// y = A x + b y, summed in double. Collective.
  void multiply(std::span<const Vector> xs, std::span<Vector> ys, double b, const Sequel& sequel) const;
  void multiply(const Vector& x, Vector& y, double b) const { multiply({&x, 1}, {&y, 1}, b, {}); }

 private:
  Layout column_layout_;
  std::unique_ptr<const DeviceRows> owned_columns_, ghost_columns_;
  Buffer ghosts_;
};

/// Every row of `matrix`, with the columns as they are.
SparseRows upload_rows(const std::shared_ptr<Device>& device, const HostMatrix& matrix);
/// For a matrix whose rows are mostly empty.
SparseRows upload_filled_rows(const std::shared_ptr<Device>& device, HostMatrix matrix);

}  // namespace infem
