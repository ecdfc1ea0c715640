// Products with sliced rows. Both kernels sum a row in the same order, so a column's result is the same in any block.
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

using Quad [[gnu::vector_size(4 * sizeof(double))]] = double;
static_assert(slice_rows == 8 && tile_columns == 4);

template <class Real>
[[gnu::always_inline]] inline void add_products(Quad& sums, const double* values, const std::int32_t* columns,
                                                const Real* x) {
  using Gathered [[gnu::vector_size(4 * sizeof(Real))]] = Real;
  Quad factors;
  __builtin_memcpy(&factors, values, sizeof factors);
  sums +=
      factors * __builtin_convertvector((Gathered{x[columns[0]], x[columns[1]], x[columns[2]], x[columns[3]]}), Quad);
}

}  // namespace

template <class Real>
void slices_times(const SlicedMatrix& matrix, std::size_t begin, std::size_t end, const void* x, double* sums) {
  for (std::size_t slice = begin; slice < end; ++slice, sums += slice_rows) {
    Quad low = {};
    Quad high = {};
    for (std::int64_t k = matrix.offsets[slice]; k < matrix.offsets[slice + 1]; k += slice_rows) {
      add_products(low, matrix.values + k, matrix.columns + k, static_cast<const Real*>(x));
      add_products(high, matrix.values + k + 4, matrix.columns + k + 4, static_cast<const Real*>(x));
    }
    __builtin_memcpy(sums, &low, sizeof low);
    __builtin_memcpy(sums + 4, &high, sizeof high);
  }
}

template void slices_times<float>(const SlicedMatrix&, std::size_t, std::size_t, const void*, double*);
template void slices_times<double>(const SlicedMatrix&, std::size_t, std::size_t, const void*, double*);

void slices_times_tile(const SlicedMatrix& matrix, std::size_t begin, std::size_t end, const void* x, double* sums) {
  const auto* tile = static_cast<const Quad*>(x);
  for (std::size_t slice = begin; slice < end; ++slice, sums += slice_rows * tile_columns) {
    Quad rows[slice_rows] = {};
    for (std::int64_t k = matrix.offsets[slice]; k < matrix.offsets[slice + 1]; k += slice_rows) {
      unrolled<slice_rows>([&](int row) { rows[row] += matrix.values[k + row] * tile[matrix.columns[k + row]]; });
    }
    unrolled<slice_rows>([&](int row) {
      const Quad sum = rows[row];
      __builtin_memcpy(sums + row * tile_columns, &sum, sizeof sum);
    });
  }
}

}  // namespace infem::cpu::INFEM_SIMD
