#include "operators/cpu/factory.hpp"

#include "device/instruction_set.hpp"
#include "operators/cpu/tables.hpp"

namespace infem::cpu {

const KernelTable& kernels() {
#ifdef __x86_64__
  if (instruction_set() == InstructionSet::avx512) return avx512::kernel_table();
  if (instruction_set() == InstructionSet::avx2) return avx2::kernel_table();
#endif
  return portable::kernel_table();
}

std::shared_ptr<const Restriction> Factory::restriction(const Space& space, const CellSet& cells) const {
  return std::make_shared<BatchRestriction>(space, cells);
}

}  // namespace infem::cpu
