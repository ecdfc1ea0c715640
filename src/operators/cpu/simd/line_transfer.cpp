// Between the lines of a box and those with twice the nodes: lines are combined, and refined or coarsened along x.
#include "operators/cpu/simd/kernels.hpp"

namespace infem::cpu::INFEM_SIMD {
namespace {

/// The weighted sums of the lines of x, one after the other.
template <class Real>
void combine_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, int size, Real* sums) {
  for (std::int32_t line = begin; line < end; ++line, sums += size) {
    const auto sum = [&](auto total, const auto& read) {
      for (std::int32_t k = job.offsets[line]; k < job.offsets[line + 1]; ++k) {
        total += static_cast<Real>(job.weights[k]) * read(job.x + static_cast<std::ptrdiff_t>(job.sources[k]) * size);
      }
      return total;
    };
    int node = 0;
    for (; node + pack_lanes<Real> <= size; node += pack_lanes<Real>) {
      store(sums + node, sum(Pack<Real>{}, [&](const Real* from) { return load(from + node); }));
    }
    for (; node < size; ++node) sums[node] = sum(Real{0}, [&](const Real* from) { return from[node]; });
  }
}

/// A fine line's coarse nodes are `Stride` apart, and so are those between them.
template <int Stride, class Real>
void add_refined(const Real* __restrict coarse, std::ptrdiff_t cells, Real* __restrict fine) {
  const std::ptrdiff_t middle = Stride == 1 ? cells + 1 : 1;
#pragma omp simd
  for (std::ptrdiff_t i = 0; i < cells; ++i) {
    fine[Stride * i] += coarse[i];
    fine[Stride * i + middle] += (coarse[i] + coarse[i + 1]) / 2;
  }
  fine[Stride * cells] += coarse[cells];
}

template <int Stride, class Real>
void coarsen(const Real* __restrict fine, std::ptrdiff_t cells, Real* __restrict coarse) {
  const Real* middles = fine + (Stride == 1 ? cells + 1 : 1);
  coarse[0] = fine[0] + middles[0] / 2;
#pragma omp simd
  for (std::ptrdiff_t i = 1; i < cells; ++i) {
    coarse[i] = fine[Stride * i] + (middles[Stride * (i - 1)] + middles[Stride * i]) / 2;
  }
  coarse[cells] = fine[Stride * cells] + middles[Stride * (cells - 1)] / 2;
}

}  // namespace

template <class Real>
void interpolate_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const std::ptrdiff_t cells = job.coarse_size - 1;
  auto* coarse = static_cast<Real*>(scratch);
  combine_lines(job, begin, end, job.coarse_size, coarse);
  for (std::int32_t line = begin; line < end; ++line, coarse += cells + 1) {
    Real* fine = job.y + line * (2 * cells + 1);
    job.middles_follow ? add_refined<1>(coarse, cells, fine) : add_refined<2>(coarse, cells, fine);
  }
}

template <class Real>
void restrict_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const std::ptrdiff_t cells = job.coarse_size - 1;
  auto* fine = static_cast<Real*>(scratch);
  combine_lines(job, begin, end, 2 * job.coarse_size - 1, fine);
  for (std::int32_t line = begin; line < end; ++line, fine += 2 * cells + 1) {
    Real* coarse = job.y + line * (cells + 1);
    job.middles_follow ? coarsen<1>(fine, cells, coarse) : coarsen<2>(fine, cells, coarse);
  }
}

template void interpolate_lines(const LineTransferJob<float>&, std::int32_t, std::int32_t, void*);
template void interpolate_lines(const LineTransferJob<double>&, std::int32_t, std::int32_t, void*);
template void restrict_lines(const LineTransferJob<float>&, std::int32_t, std::int32_t, void*);
template void restrict_lines(const LineTransferJob<double>&, std::int32_t, std::int32_t, void*);

}  // namespace infem::cpu::INFEM_SIMD
