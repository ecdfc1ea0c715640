#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace infem {

/// What NVIDIA's assembler reports of one kernel.
struct KernelUsage {
  std::string name;
  int registers = 0;
  int spill_bytes = 0;  ///< stored plus loaded
  int stack_bytes = 0;  ///< arrays that did not stay in registers, and spills
  int shared_bytes = 0;
};

/// Compiles `source` behind the prelude for an architecture (90 for sm_90), which takes no card and no driver.
/// Throws ResourceError if NVRTC is missing or the source does not compile.
std::vector<KernelUsage> cuda_kernel_usage(std::string_view source, int architecture);

}  // namespace infem
