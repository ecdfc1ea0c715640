#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

namespace infem::cpu {

/// Runs tasks on all threads, each after those that it depends on. A thread keeps one range of the tasks, as it keeps
/// one range of each vector, so little data moves between the cores' caches; and it waits for single tasks, not at
/// barriers.
class Schedule {
 public:
  struct Task {
    std::int32_t id;
    int colour;
    std::vector<std::int32_t> after;  ///< places in the list; their colours are lower
  };

  Schedule() = default;
  explicit Schedule(std::vector<Task> tasks);

  /// Calls work(id) for each task.
  void run(bool on_all_threads, const std::function<void(std::int32_t)>& work) const;

 private:
  struct Share {
    std::vector<std::int32_t> order;
    std::size_t awaited = 0;  // the first so many are what other threads may wait for
  };
  struct alignas(64) Progress {
    std::atomic<std::uint32_t> last_run{0};
  };

  [[nodiscard]] int owner(std::int32_t task, int threads) const;
  [[nodiscard]] std::vector<Share> share_out(int threads) const;
  void run_share(int thread, const std::function<void(std::int32_t)>& work) const;

  std::vector<Task> tasks_;
  mutable std::vector<Share> shares_;
  mutable std::vector<Progress> progress_;
  mutable std::uint32_t run_count_ = 0;
};

}  // namespace infem::cpu
