#include "base/threads.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/environment.hpp"
#include "base/host_limits.hpp"

namespace infem {
namespace {

std::vector<int> own_cores() {
  // Under OMP_PROC_BIND the runtime has already narrowed this thread's mask to the first place.
  std::set<int> cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    cores.insert(ids.begin(), ids.end());
  }
  return cores.empty() ? allowed_cores() : std::vector<int>(cores.begin(), cores.end());
}

std::map<int, int> ranks_on_each_core(const std::vector<std::vector<int>>& masks) {
  std::map<int, int> ranks;
  for (const std::vector<int>& mask : masks) {
    for (const int core : mask) ++ranks[core];
  }
  return ranks;
}

int excess(const NodeCores::Load& load) { return load.threads - load.cores; }

void warn_of_crowding(const Communicator& communicator, NodeCores::Load own, bool is_chosen, Reporter& reporter) {
  const auto worst = std::ranges::max(communicator.gather_all(std::vector{own}), {}, excess);
  if (excess(worst) <= 0) return;
  reporter.warning(fmt::format("{} threads in all compete for {} {}, which slows the run; {}", worst.threads,
                               worst.cores, worst.cores == 1 ? "core" : "cores",
                               is_chosen ? "lower --threads or OMP_NUM_THREADS, or start fewer ranks"
                                         : "start fewer ranks, or check how the launcher binds them"));
}

}  // namespace

int NodeCores::share(int rank) const {
  const std::map<int, int> ranks = ranks_on_each_core(masks);
  double cores = 0;
  for (const int core : masks[rank]) cores += 1.0 / ranks.at(core);
  if (quota) cores = std::min(cores, *quota / static_cast<double>(masks.size()));
  return std::max(1, static_cast<int>(cores + 1e-9));  // six sixths may round to just below 1
}

NodeCores::Load NodeCores::load(int rank, const std::vector<int>& threads) const {
  Load whole{.cores = static_cast<int>(ranks_on_each_core(masks).size())};
  if (quota) whole.cores = static_cast<int>(std::min<double>(whole.cores, std::ceil(*quota)));
  Load confined{.cores = static_cast<int>(masks[rank].size())};
  for (std::size_t other = 0; other < masks.size(); ++other) {
    whole.threads += threads[other];
    if (std::ranges::includes(masks[rank], masks[other])) confined.threads += threads[other];
  }
  return excess(confined) > excess(whole) ? confined : whole;
}

int use_threads(const Communicator& communicator, std::optional<int> requested, Reporter& reporter) {
  const Communicator node = communicator.node();
  const NodeCores cores{.masks = node.exchange(std::vector(node.size(), own_cores())), .quota = cpu_quota()};
  if (const auto preset = environment_integer("OMP_NUM_THREADS"); !requested && preset > 0) requested = preset;
  const int threads = std::min(requested.value_or(cores.share(node.rank())), omp_get_thread_limit());
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
  warn_of_crowding(communicator, cores.load(node.rank(), node.gather_all(std::vector{threads})),
                   communicator.any(requested > 1), reporter);
  return threads;
}

void stop_blas_threads() {
  // Its pool starts before main, too early for OPENBLAS_NUM_THREADS to be set from here.
  void* set_count = dlsym(RTLD_DEFAULT, "openblas_set_num_threads");
  void* shut_down = dlsym(RTLD_DEFAULT, "blas_thread_shutdown_");
  if (set_count == nullptr || shut_down == nullptr) return;
  reinterpret_cast<void (*)(int)>(set_count)(1);
  reinterpret_cast<int (*)()>(shut_down)();
}

}  // namespace infem
