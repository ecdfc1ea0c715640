#pragma once

#include "operators/cpu/simd/pack.hpp"

namespace infem::cpu::INFEM_SIMD {

template <class Real>
Kernel<BilinearJob<Real>> fused_diffusion(int dimension, int line_nodes, int line_points);

void run_form(const FormJob& job, std::int32_t begin, std::int32_t end, void* scratch);

}  // namespace infem::cpu::INFEM_SIMD
