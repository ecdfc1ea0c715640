#include "study/chains/arrangement.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/host_limits.hpp"
#include "base/mpi_turn.hpp"
#include "study/setup.hpp"

namespace infem {
namespace {

double room_of_rank(const Communicator& ranks, double reserved_bytes) {
  double room = std::numeric_limits<double>::max();
  const int on_node = ranks.node().size();
  if (const auto limit = shared_memory_limit()) room = limit->bytes / on_node;
  if (const auto limit = process_memory_limit()) room = std::min(room, limit->bytes);
  return ranks.min(room - reserved_bytes) / 2;
}

/// In units of one chain on one core. Cores gain little within a solve unless each has its share of unknowns.
double time_in_teams(int chains, int teams, int cores_each, double unknowns) {
  constexpr double unknowns_of_a_core = 20'000;
  return std::ceil(static_cast<double>(chains) / teams) /
         std::clamp<double>(unknowns / unknowns_of_a_core, 1, cores_each);
}

}  // namespace

ChainArrangement arrange_chains(const Setup& setup, const McmcOptions& options, double reserved_bytes) {
  const Communicator& ranks = setup.communicator();
  const int most_at_once = std::min(options.chains, options.side_by_side.value_or(options.chains));
  const int threads = setup.own_threads();
  ChainArrangement best{.groups = setup.group_count(), .threads_each = threads};
  if (setup.placement().accelerator() || most_at_once == 1) return best;

  const double room = room_of_rank(ranks, reserved_bytes);
  double unknowns = 0;
  const auto model_bytes = [&](int spread_over) {
    std::optional<MemoryModel> model;
    ranks.agree_on_errors([&] { model.emplace(setup.file().model, Placement(), spread_over, true); });
    unknowns = model->state_dofs();
    const double vectors = vectors_of_worker(setup.file(), model->parameter_dofs());
    return model->estimate({.linearizations = 2, .parameter_vectors = vectors}).host_bytes();
  };
  for (int groups = 2; setup.group_count() == 1 && groups <= std::min(most_at_once, ranks.size()); ++groups) {
    if (ranks.size() % groups != 0) continue;
    const double bytes = model_bytes(ranks.size() / groups);
    const auto time = [&](int count) { return time_in_teams(options.chains, count, ranks.size() / count, unknowns); };
    if (bytes > room || time(groups) > time(best.groups)) continue;
    best.groups = groups;
    best.bytes = bytes;
  }
  if (best.groups < ranks.size() || ranks.any(!threads_may_call_mpi())) return best;

  const double bytes = model_bytes(1);
  const int chains = (options.chains + best.groups - 1) / best.groups;
  // Where OpenMP binds its threads, all teams that are started apart from each other land on the first cores.
  const bool is_bound = omp_get_proc_bind() != omp_proc_bind_false;
  const int allowed = options.side_by_side ? *options.side_by_side / best.groups : chains;
  for (int workers = 2; workers <= std::min({threads, chains, allowed}); ++workers) {
    const int each = is_bound ? 1 : threads / workers;
    if (best.bytes + (workers - 1) * bytes > room) break;
    if (time_in_teams(chains, workers, each, unknowns) >
        time_in_teams(chains, best.workers, best.threads_each, unknowns))
      continue;
    best.workers = workers;
    best.threads_each = each;
  }
  best.bytes += (best.workers - 1) * bytes;
  return best;
}

}  // namespace infem
