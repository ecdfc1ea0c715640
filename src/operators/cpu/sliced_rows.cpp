#include "operators/cpu/sliced_rows.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "device/cpu_loops.hpp"

namespace infem::cpu {
namespace {

constexpr std::size_t slice_rows = 8;
/// What a thread takes at a time.
constexpr std::size_t chunk_rows = 256;
using HalfSlice [[gnu::vector_size(slice_rows / 2 * sizeof(double))]] = double;

template <class X>
[[gnu::always_inline]] inline void add_products(HalfSlice& sums, const double* values, const std::int32_t* columns,
                                                const X* x) {
  using Gathered [[gnu::vector_size(slice_rows / 2 * sizeof(X))]] = X;
  HalfSlice factors;
  std::memcpy(&factors, values, sizeof factors);
  sums += factors *
          __builtin_convertvector((Gathered{x[columns[0]], x[columns[1]], x[columns[2]], x[columns[3]]}), HalfSlice);
}

}  // namespace

SlicedRows::SlicedRows(const HostMatrix& matrix, Rows rows) {
  const auto length = [&](std::int32_t row) { return matrix.offsets[row + 1] - matrix.offsets[row]; };
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    if (rows == Rows::all || length(row) > 0) rows_.push_back(row);
  }
  // Nearby rows are ordered by length, so that little is padded.
  for (std::size_t first = 0; first < rows_.size(); first += chunk_rows) {
    std::ranges::stable_sort(std::span(rows_).subspan(first, std::min(chunk_rows, rows_.size() - first)), {}, length);
  }
  const auto slice = [&](std::size_t i) {
    return std::span(rows_).subspan(i * slice_rows, std::min(slice_rows, rows_.size() - i * slice_rows));
  };
  for (std::size_t i = 0; i * slice_rows < rows_.size(); ++i) {
    offsets_.push_back(offsets_.back() + length(std::ranges::max(slice(i), {}, length)) * std::int64_t{slice_rows});
  }
  columns_ = Buffer(cpu_device(), offsets_.back() * sizeof(std::int32_t));
  values_ = Buffer(cpu_device(), offsets_.back() * sizeof(double));
  auto* columns = static_cast<std::int32_t*>(columns_.handle());
  auto* values = static_cast<double*>(values_.handle());
  for (std::size_t i = 0; i + 1 < offsets_.size(); ++i) {
    const std::int32_t longest = std::ranges::max(slice(i), {}, length);
    for (std::size_t lane = 0; lane < slice_rows; ++lane) {
      const std::int32_t row = lane < slice(i).size() ? slice(i)[lane] : longest;
      for (std::int32_t k = 0; k < length(longest); ++k) {
        // Padding reads an entry that the slice reads anyway, since others may be unset.
        const bool is_padding = k >= length(row);
        const std::int64_t place = offsets_[i] + k * slice_rows + lane;
        columns[place] = matrix.columns[matrix.offsets[is_padding ? longest : row] + k];
        values[place] = is_padding ? 0 : matrix.values[matrix.offsets[row] + k];
      }
    }
  }
}

template <class Y, class X>
void SlicedRows::multiply_typed(Y* y, const X* x, double b) const {
  constexpr std::size_t slice_share = chunk_size / (chunk_rows / slice_rows);
  const auto chunk = [=, columns = static_cast<const std::int32_t*>(columns_.handle()),
                      values = static_cast<const double*>(values_.handle()), offsets = offsets_.data(),
                      rows = std::span(rows_)](std::size_t begin, std::size_t end) {
    for (std::size_t slice = begin / slice_share; slice < end / slice_share; ++slice) {
      HalfSlice low = {};
      HalfSlice high = {};
      for (std::int64_t k = offsets[slice]; k < offsets[slice + 1]; k += slice_rows) {
        add_products(low, values + k, columns + k, x);
        add_products(high, values + k + slice_rows / 2, columns + k + slice_rows / 2, x);
      }
      const double sums[slice_rows] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
      const std::size_t count = std::min(slice_rows, rows.size() - slice * slice_rows);
      for (std::size_t lane = 0; lane < count; ++lane) {
        Y& result = y[rows[slice * slice_rows + lane]];
        result = static_cast<Y>(b == 0 ? sums[lane] : sums[lane] + b * result);
      }
    }
  };
  // Below this many entries, moving the vectors to other cores costs more than the product.
  constexpr std::int64_t worth_threads = 30'000;
  for_chunks((offsets_.size() - 1) * slice_share, chunk, offsets_.back() < worth_threads ? 0 : worth_threads);
}

void SlicedRows::multiply(Reals y, Reals x, double b) const {
  const auto into = [&](auto* out) {
    if (x.precision == Precision::float32) return multiply_typed(out, static_cast<const float*>(x.handle), b);
    multiply_typed(out, static_cast<const double*>(x.handle), b);
  };
  y.precision == Precision::float32 ? into(static_cast<float*>(y.handle)) : into(static_cast<double*>(y.handle));
}

}  // namespace infem::cpu
