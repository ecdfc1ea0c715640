#include "operators/cpu/sliced_rows.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "operators/cpu/tables.hpp"

namespace infem::cpu {
namespace {

/// What a thread takes at a time.
constexpr std::size_t chunk_rows = 256;

/// The chunk `rows` of up to `tile_columns` columns, side by side and in double.
template <class X>
void interleave(std::span<const Reals> xs, EntryRange rows, double* tile) {
  const auto column = [&](std::size_t i) { return static_cast<const X*>(xs[std::min(i, xs.size() - 1)].handle); };
  static_assert(tile_columns == 4);
  const std::array from = {column(0), column(1), column(2), column(3)};
#pragma omp simd
  for (std::size_t row = rows.begin; row < rows.end; ++row) {
    tile[4 * row] = from[0][row];
    tile[4 * row + 1] = from[1][row];
    tile[4 * row + 2] = from[2][row];
    tile[4 * row + 3] = from[3][row];
  }
}

template <class Y>
void store_sums(const double* sums, std::size_t stride, std::span<const std::int32_t> rows, double b, Reals y) {
  auto* out = static_cast<Y*>(y.handle);
  if (b == 0) {
    for (std::size_t i = 0; i < rows.size(); ++i) out[rows[i]] = static_cast<Y>(sums[i * stride]);
  } else {
    for (std::size_t i = 0; i < rows.size(); ++i) out[rows[i]] = static_cast<Y>(sums[i * stride] + b * out[rows[i]]);
  }
}

}  // namespace

SlicedRows::SlicedRows(const HostMatrix& matrix, Rows rows) {
  const auto length = [&](std::int32_t row) { return matrix.offsets[row + 1] - matrix.offsets[row]; };
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    if (rows == Rows::all || length(row) > 0) rows_.push_back(row);
  }
  if (!matrix.columns.empty()) column_count_ = std::ranges::max(matrix.columns) + 1;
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

void SlicedRows::multiply(std::span<const Reals> ys, std::span<const Reals> xs, double b, const Sequel& sequel) const {
  // Interleaving pays if each entry of x is read a few times.
  const bool has_tiles = xs.size() > 1 && offsets_.back() > 3 * std::int64_t{column_count_};
  const std::size_t width = has_tiles ? tile_columns : 1;
  const std::size_t tile_size = has_tiles ? tile_columns * column_count_ : 0;
  const std::size_t turns = (xs.size() + width - 1) / width;
  const Buffer storage(cpu_device(), turns * tile_size * sizeof(double));
  auto* tiles = static_cast<double*>(storage.handle());
  const bool reads_single = xs.front().precision == Precision::float32;
  const auto store = ys.front().precision == Precision::float32 ? store_sums<float> : store_sums<double>;
  const SlicedMatrix matrix{offsets_.data(), static_cast<const std::int32_t*>(columns_.handle()),
                            static_cast<const double*>(values_.handle())};
  const KernelTable& table = kernels();

  const auto multiply_chunk = [&](EntryRange chunk, std::size_t turn) {
    std::array<double, chunk_rows * tile_columns> sums;  // NOLINT(*-member-init): the kernels write it
    const std::size_t begin = chunk.begin / slice_rows;
    const std::size_t end = (chunk.end + slice_rows - 1) / slice_rows;
    if (has_tiles) {
      table.slices_times_tile(matrix, begin, end, tiles + turn * tile_size, sums.data());
    } else {
      (reads_single ? table.single.slices_times : table.full.slices_times)(matrix, begin, end, xs[turn].handle,
                                                                           sums.data());
    }
    for (std::size_t i = 0, column = turn * width; i < width && column < ys.size(); ++i, ++column) {
      store(&sums[i], width, std::span(rows_).subspan(chunk.begin, chunk.end - chunk.begin), b, ys[column]);
      if (sequel) sequel(column, chunk);
    }
  };
  // Below this many entries, moving the vectors to other cores costs more than the product.
  constexpr std::size_t worth_threads = 30'000;
#pragma omp parallel if (offsets_.back() * turns >= worth_threads)
  {
    if (has_tiles) {
      const auto count = static_cast<std::size_t>(column_count_);
#pragma omp for schedule(static)
      for (std::size_t first = 0; first < count; first += chunk_rows) {
        for (std::size_t turn = 0; turn < turns; ++turn) {
          (reads_single ? interleave<float> : interleave<double>)(xs.subspan(turn * width),
                                                                  {first, std::min(first + chunk_rows, count)},
                                                                  tiles + turn * tile_size);
        }
      }
    }
#pragma omp for schedule(static) nowait
    for (std::size_t first = 0; first < rows_.size(); first += chunk_rows) {
      for (std::size_t turn = 0; turn < turns; ++turn) {
        multiply_chunk({first, std::min(first + chunk_rows, rows_.size())}, turn);
      }
    }
  }
}

}  // namespace infem::cpu
