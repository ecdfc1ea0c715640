#include "study/memory_check.hpp"

#include <fmt/format.h>

#include <array>

#include "base/errors.hpp"
#include "base/host_limits.hpp"

namespace infem {
namespace {

void require_room(const MemoryEstimate& estimate, double needed, const std::string& where,
                  const std::optional<MemoryLimit>& limit) {
  if (!limit || needed <= limit->bytes) return;
  throw ResourceError(fmt::format(
      "the problem does not fit in memory: its {:.3g} state and {:.3g} parameter unknowns need an estimated {}{}, and "
      "{} allows {}. Use a coarser mesh, a lower order, a lower laplace.rank or fewer probes, or more memory or nodes",
      estimate.state_dofs, estimate.parameter_dofs, format_bytes(needed), where, limit->source,
      format_bytes(limit->bytes)));
}

}  // namespace

void require_host_memory(const MemoryEstimate& estimate, const Communicator& communicator) {
  const int neighbours = communicator.node().size();
  const double own = estimate.host_bytes;
  const bool parallel = communicator.size() > 1;
  communicator.agree_on_errors([&] {
    require_room(estimate, own * neighbours, parallel ? " on one node" : "", shared_memory_limit());
    require_room(estimate, own, parallel ? " for each rank" : "", process_memory_limit());
  });
}

std::string format_bytes(double bytes) {
  constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

}  // namespace infem
