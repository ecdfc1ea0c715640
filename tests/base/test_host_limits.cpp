#include <doctest/doctest.h>

#include "base/host_limits.hpp"
#include "base/scratch_folder.hpp"

namespace infem {
namespace {

double memory_left(const ScratchFolder& root) { return shared_memory_limit(root.path()).value_or(MemoryLimit{}).bytes; }

TEST_CASE("a system that tells nothing sets no limit") {
  const ScratchFolder root;
  CHECK_FALSE(cpu_quota(root.path()));
  CHECK_FALSE(shared_memory_limit(root.path()));
}

TEST_CASE("under cgroup v2 the tightest ancestor holds, and cached files count as free") {
  const ScratchFolder root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 8000 kB\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK_FALSE(cpu_quota(root.path()));
  CHECK(memory_left(root) == 8000 * 1024);

  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "1000000\n");
  root.write("sys/fs/cgroup/job/memory.current", "900000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 200000\nactive_file 300000\ninactive_file 400000\n");
  CHECK(cpu_quota(root.path()) == 2.5);
  CHECK(memory_left(root) == 800000);
}

TEST_CASE("under cgroup v1 a container sees its own group at the top") {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK_FALSE(cpu_quota(root.path()));

  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  root.write("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 1000\n");
  CHECK(cpu_quota(root.path()) == 3.0);
  CHECK(memory_left(root) == 3000);
}

}  // namespace
}  // namespace infem
