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

void run_form(const FormJob& job, std::int32_t begin, std::int32_t end, void* scratch);

}  // namespace infem::cpu::INFEM_SIMD
