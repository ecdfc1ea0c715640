#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/cuda_api.hpp"

namespace infem {

/// What NVIDIA's assembler reports of one kernel.
struct KernelUsage {
  std::string name;
  int registers = 0;
  int spill_bytes = 0;  ///< stored plus loaded
  int stack_bytes = 0;  ///< arrays that did not stay in registers, and spills
  int shared_bytes = 0;
};

/// NVIDIA's run-time compiler, which takes no card and no driver. An architecture is 90 for sm_90.
/// Failures are ResourceErrors; that of a source that does not compile carries the compiler's log.
class Nvrtc {
 public:
  /// Loads the first that is installed of the major versions in the range. The older one comes first because it
  /// serves more cards and more drivers.
  explicit Nvrtc(int oldest = 12, int newest = 13);

  [[nodiscard]] const std::string& version() const { return version_; }
  /// The option that compiles for a card: to its machine code or, if the card is newer than this compiler, to PTX that
  /// the driver finishes.
  [[nodiscard]] std::string target_option(int architecture) const;
  /// What the driver loads. `source` has its prelude.
  [[nodiscard]] std::string compile(const std::string& source, int architecture) const;
  /// The assembler's report on each kernel. `source` has its prelude.
  [[nodiscard]] std::vector<KernelUsage> usage(const std::string& source, int architecture) const;

 private:
  struct Output {
    std::string image, log;
  };
  [[nodiscard]] Output run(const std::string& source, const std::vector<std::string>& options) const;

  cuda::NvrtcApi api_;
  std::string version_;
  std::vector<int> architectures_;
  bool has_own_cache_ = false;
};

/// Compiles `source` behind the prelude for an architecture (90 for sm_90), which takes no card and no driver.
/// Throws ResourceError if NVRTC is missing or the source does not compile.
std::vector<KernelUsage> cuda_kernel_usage(std::string_view source, int architecture);

}  // namespace infem
