#include "operators/cpu/schedule.hpp"

#include <omp.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace infem::cpu {
namespace {

void wait_until(const std::atomic<std::uint32_t>& value, std::uint32_t wanted) {
  constexpr int spins = 50'000;  // about as long as a sleep and a wake-up take
  for (int spin = 0; spin < spins; ++spin) {
    if (value.load(std::memory_order_acquire) == wanted) return;
  }
  for (std::uint32_t seen = value.load(); seen != wanted; seen = value.load()) value.wait(seen);
}

}  // namespace

Schedule::Schedule(std::vector<Task> tasks) : tasks_(std::move(tasks)), progress_(tasks_.size()) {}

int Schedule::owner(std::int32_t task, int threads) const {
  return static_cast<int>((2 * std::int64_t{task} + 1) * threads / (2 * std::ssize(tasks_)));
}

std::vector<Schedule::Share> Schedule::share_out(int threads) const {
  std::vector<std::int32_t> by_colour(tasks_.size());
  std::iota(by_colour.begin(), by_colour.end(), 0);
  std::ranges::stable_sort(by_colour, {}, [&](std::int32_t task) { return tasks_[task].colour; });

  // What another thread needs comes first, and by colour, so no two threads can wait for each other.
  std::vector<bool> placed(tasks_.size(), false);
  for (auto task = by_colour.rbegin(); task != by_colour.rend(); ++task) {
    for (const std::int32_t before : tasks_[*task].after) {
      if (placed[*task] || owner(before, threads) != owner(*task, threads)) placed[before] = true;
    }
  }
  std::vector<Share> shares(threads);
  for (const std::int32_t task : by_colour) {
    if (placed[task]) shares[owner(task, threads)].order.push_back(task);
  }
  for (Share& share : shares) share.awaited = share.order.size();

  // The rest keep their own order as far as they may, so that what neighbours share is still in the cache.
  const auto place = [&](const auto& self, std::int32_t task) -> void {
    if (placed[task]) return;
    placed[task] = true;
    for (const std::int32_t before : tasks_[task].after) self(self, before);
    shares[owner(task, threads)].order.push_back(task);
  };
  for (std::int32_t task = 0; task < std::ssize(tasks_); ++task) place(place, task);
  return shares;
}

void Schedule::run_share(int thread, const std::function<void(std::int32_t)>& work) const {
  const auto threads = static_cast<int>(shares_.size());
  const Share& share = shares_[thread];
  for (std::size_t i = 0; i < share.order.size(); ++i) {
    const std::int32_t task = share.order[i];
    for (const std::int32_t before : tasks_[task].after) {
      if (threads > 1 && owner(before, threads) != thread) wait_until(progress_[before].last_run, run_count_);
    }
    work(tasks_[task].id);
    if (i >= share.awaited) continue;
    progress_[task].last_run = run_count_;
    progress_[task].last_run.notify_all();
  }
}

void Schedule::run(bool on_all_threads, const std::function<void(std::int32_t)>& work) const {
  if (tasks_.empty()) return;
  ++run_count_;
  // Even a team of one thread costs a system call.
  if (!on_all_threads || omp_get_max_threads() == 1) {
    if (shares_.size() != 1) shares_ = share_out(1);
    return run_share(0, work);
  }
#pragma omp parallel
  {
    // Every thread must look before one of them changes it.
    const bool is_stale = std::cmp_not_equal(shares_.size(), omp_get_num_threads());
    if (is_stale) {
#pragma omp barrier
#pragma omp single
      shares_ = share_out(omp_get_num_threads());
    }
    run_share(omp_get_thread_num(), work);
  }
}

}  // namespace infem::cpu
