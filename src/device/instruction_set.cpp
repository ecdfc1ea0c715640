#include "device/instruction_set.hpp"

#include <fmt/format.h>

#include <array>

#include "infem/errors.hpp"

namespace infem {
namespace {

InstructionSet& chosen_set() {
  static InstructionSet set = widest_instruction_set();
  return set;
}

}  // namespace

std::string_view name_of(InstructionSet set) {
  constexpr std::array<std::string_view, 3> names = {"portable", "avx2", "avx512"};
  return names.at(static_cast<std::size_t>(set));
}

InstructionSet widest_instruction_set() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return InstructionSet::portable;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return wide ? InstructionSet::avx512 : InstructionSet::avx2;
#else
  return InstructionSet::portable;
#endif
}

InstructionSet instruction_set() { return chosen_set(); }

void use_instruction_set(InstructionSet set) {
  if (set > widest_instruction_set()) {
    throw ResourceError(fmt::format("this processor lacks {}; the widest instruction set that it has is {}",
                                    name_of(set), name_of(widest_instruction_set())));
  }
  chosen_set() = set;
}

}  // namespace infem
