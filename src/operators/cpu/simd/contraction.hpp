#pragma once

#include "operators/cpu/simd/pack.hpp"

namespace infem::cpu::INFEM_SIMD {

/// From the nodes of one component to the wanted slots, each an array of `tables.points` packs. The arrays of the
/// others may be overwritten. `work` has 2 `tables.work_size` packs.
template <class Real>
void evaluate(const Tables<Real>& tables, SlotMask wanted, const Pack<Real>* nodes, Pack<Real>* slots,
              Pack<Real>* work);

/// The transpose of `evaluate`. It overwrites `nodes`, and may overwrite the value's array.
template <class Real>
void integrate(const Tables<Real>& tables, SlotMask given, Pack<Real>* slots, Pack<Real>* nodes, Pack<Real>* work);

// The same for small hexahedra; false if these are none.
template <class Real>
bool evaluate_by_modes(const Tables<Real>& tables, SlotMask wanted, const Pack<Real>* nodes, Pack<Real>* slots);
template <class Real>
bool integrate_by_modes(const Tables<Real>& tables, SlotMask given, const Pack<Real>* slots, Pack<Real>* nodes);

}  // namespace infem::cpu::INFEM_SIMD
