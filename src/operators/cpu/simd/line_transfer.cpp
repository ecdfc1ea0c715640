// Between the lines of a box and those of its refinement: lines are combined, and refined or coarsened along x.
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

}  // namespace

template <class Real>
void interpolate_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const std::ptrdiff_t cells = job.coarse_size - 1;
  auto* coarse = static_cast<Real*>(scratch);
  combine_lines(job, begin, end, job.coarse_size, coarse);
  for (std::int32_t line = begin; line < end; ++line, coarse += cells + 1) {
    Real* fine = job.y + line * (2 * cells + 1);
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < cells; ++i) {
      fine[2 * i] += coarse[i];
      fine[2 * i + 1] += (coarse[i] + coarse[i + 1]) / 2;
    }
    fine[2 * cells] += coarse[cells];
  }
}

template <class Real>
void restrict_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch) {
  const std::ptrdiff_t cells = job.coarse_size - 1;
  auto* fine = static_cast<Real*>(scratch);
  combine_lines(job, begin, end, 2 * job.coarse_size - 1, fine);
  for (std::int32_t line = begin; line < end; ++line, fine += 2 * cells + 1) {
    Real* coarse = job.y + line * (cells + 1);
    coarse[0] = fine[0] + fine[1] / 2;
#pragma omp simd
    for (std::ptrdiff_t i = 1; i < cells; ++i) coarse[i] = fine[2 * i] + (fine[2 * i - 1] + fine[2 * i + 1]) / 2;
    coarse[cells] = fine[2 * cells] + fine[2 * cells - 1] / 2;
  }
}

template void interpolate_lines(const LineTransferJob<float>&, std::int32_t, std::int32_t, void*);
template void interpolate_lines(const LineTransferJob<double>&, std::int32_t, std::int32_t, void*);
template void restrict_lines(const LineTransferJob<float>&, std::int32_t, std::int32_t, void*);
template void restrict_lines(const LineTransferJob<double>&, std::int32_t, std::int32_t, void*);

}  // namespace infem::cpu::INFEM_SIMD
