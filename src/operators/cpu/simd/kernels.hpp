#pragma once

#include "operators/cpu/simd/pack.hpp"

namespace infem::cpu::INFEM_SIMD {

template <class Real>
Kernel<BilinearJob<Real>> fused_diffusion(int dimension, int line_nodes, int line_points);

/// For hexahedra with 2 or 3 nodes along an edge.
template <class Real>
Kernel<BilinearJob<Real>> modal_diffusion(int line_nodes, int line_points);

template <class Real>
Kernel<BilinearJob<Real>> quadratic_simplex(int dimension, bool has_metrics);

template <class Real>
void apply_stencil(const StencilJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch);

template <class Real>
void interpolate_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch);
template <class Real>
void restrict_lines(const LineTransferJob<Real>& job, std::int32_t begin, std::int32_t end, void* scratch);

template <class Real>
void slices_times(const SlicedMatrix& matrix, std::size_t begin, std::size_t end, const void* x, double* sums);
void slices_times_tile(const SlicedMatrix& matrix, std::size_t begin, std::size_t end, const void* x, double* sums);

template <bool Dense>
void run_form(const FormJob& job, std::int32_t begin, std::int32_t end, void* scratch);

}  // namespace infem::cpu::INFEM_SIMD
