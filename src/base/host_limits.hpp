#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// What Linux lets this process use. `root` holds proc/ and sys/; it is a parameter for the sake of tests.
namespace infem {

/// The logical cores in the affinity mask of `process` (0 is this one), ascending; empty if it cannot be read.
std::vector<int> allowed_cores(int process = 0);

/// The tightest CPU quota of this process's control groups (v1 or v2), in cores.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

struct MemoryLimit {
  double bytes = 0;    ///< still to be had
  std::string source;  ///< what sets the limit, in words
};

/// What the processes of this job on this node share: the available memory, or less under a control group's limit.
std::optional<MemoryLimit> shared_memory_limit(const std::filesystem::path& root = "/");

/// What `ulimit -v` and `ulimit -d` leave to this process.
std::optional<MemoryLimit> process_memory_limit();

/// The largest resident size of this process so far; 0 if unknown.
double peak_memory_bytes();

}  // namespace infem
