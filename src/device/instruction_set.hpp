#pragma once

#include <cstdint>
#include <string_view>

namespace infem {

/// From the narrowest to the widest.
enum class InstructionSet : std::uint8_t { portable, avx2, avx512 };

std::string_view name_of(InstructionSet set);
InstructionSet widest_instruction_set();

/// The set that the CPU's kernels use: the widest, unless `use_instruction_set` chose another.
InstructionSet instruction_set();
/// For tests and benchmarks. Throws ResourceError if this processor lacks `set`.
void use_instruction_set(InstructionSet set);

}  // namespace infem
