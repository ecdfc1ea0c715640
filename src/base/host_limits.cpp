#include "base/host_limits.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string_view>

namespace infem {
namespace {

namespace fs = std::filesystem;

constexpr double kibibyte = 1024;

/// The numbers that a file starts with; none for "max".
std::vector<double> numbers_in(const fs::path& file) {
  std::ifstream stream(file);
  std::vector<double> numbers;
  for (double number = 0; stream >> number;) numbers.push_back(number);
  return numbers;
}

/// The number after `key`, in a file with a key at the start of each line.
std::optional<double> entry_in(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    std::istringstream words(line);
    std::string word;
    double number = 0;
    if (words >> word >> number && word == key) return number;
  }
  return std::nullopt;
}

/// The folders of this process's groups and all their ancestors, whose limits hold too. A container may show only the
/// top one.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream stream(root / "proc/self/cgroup");
  for (std::string line; std::getline(stream, line);) {
    std::istringstream parts(line);
    std::string hierarchy;
    std::string controllers;  // empty in v2
    std::string group;
    std::getline(std::getline(std::getline(parts, hierarchy, ':'), controllers, ':'), group);
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(root / "sys/fs/cgroup" / controllers);
    for (const fs::path& name : fs::path(group).relative_path()) folders.push_back(folders.back() / name);
  }
  return folders;
}

std::optional<double> quota_of(const fs::path& group) {
  std::vector<double> numbers = numbers_in(group / "cpu.max");
  if (numbers.empty()) {
    numbers = numbers_in(group / "cpu.cfs_quota_us");
    for (const double period : numbers_in(group / "cpu.cfs_period_us")) numbers.push_back(period);
  }
  if (numbers.size() != 2 || numbers[0] <= 0 || numbers[1] <= 0) return std::nullopt;
  return numbers[0] / numbers[1];
}

std::optional<double> memory_left_in(const fs::path& group) {
  std::error_code ignored;
  const bool v2 = fs::exists(group / "memory.max", ignored);
  const std::vector<double> limit = numbers_in(group / (v2 ? "memory.max" : "memory.limit_in_bytes"));
  if (limit.empty()) return std::nullopt;
  const std::vector<double> usage = numbers_in(group / (v2 ? "memory.current" : "memory.usage_in_bytes"));
  double held = usage.empty() ? 0 : usage.front();
  for (const std::string cache : {"active_file", "inactive_file"}) {  // the kernel drops cached files on demand
    held -= entry_in(group / "memory.stat", v2 ? cache : "total_" + cache).value_or(0);
  }
  return limit.front() - std::max(held, 0.0);
}

void tighten(std::optional<MemoryLimit>& limit, double bytes, const char* source) {
  if (!limit || bytes < limit->bytes) limit = MemoryLimit{.bytes = std::max(bytes, 0.0), .source = source};
}

double own_bytes(std::string_view key) { return entry_in("/proc/self/status", key).value_or(0) * kibibyte; }

}  // namespace

std::vector<int> allowed_cores(int process) {
  std::vector<cpu_set_t> mask(16);  // one set holds only 1,024 cores
  const std::size_t bytes = mask.size() * sizeof(cpu_set_t);
  std::vector<int> cores;
  if (sched_getaffinity(process, bytes, mask.data()) != 0) return cores;
  for (std::size_t core = 0; core < 8 * bytes; ++core) {
    if (CPU_ISSET_S(core, bytes, mask.data())) cores.push_back(static_cast<int>(core));
  }
  return cores;
}

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> tightest;
  for (const fs::path& group : control_groups(root, "cpu")) {
    if (const auto quota = quota_of(group)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

std::optional<MemoryLimit> shared_memory_limit(const fs::path& root) {
  std::optional<MemoryLimit> limit;
  if (const auto available = entry_in(root / "proc/meminfo", "MemAvailable:")) {
    tighten(limit, *available * kibibyte, "the machine's available memory");
  }
  for (const fs::path& group : control_groups(root, "memory")) {
    if (const auto left = memory_left_in(group)) tighten(limit, *left, "the limit of this job or container");
  }
  return limit;
}

std::optional<MemoryLimit> process_memory_limit() {
  std::optional<MemoryLimit> limit;
  const auto consider = [&](auto resource, std::string_view used, const char* source) {
    rlimit setting{};
    if (getrlimit(resource, &setting) != 0 || setting.rlim_cur == RLIM_INFINITY) return;
    tighten(limit, static_cast<double>(setting.rlim_cur) - own_bytes(used), source);
  };
  consider(RLIMIT_AS, "VmSize:", "the limit set by ulimit -v");
  consider(RLIMIT_DATA, "VmData:", "the limit set by ulimit -d");
  return limit;
}

double peak_memory_bytes() { return own_bytes("VmHWM:"); }

}  // namespace infem
