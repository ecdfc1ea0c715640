#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/groups/dealer.hpp"
#include "study/chains/arrangement.hpp"
#include "study/chains/worker.hpp"
#include "study/setup.hpp"

namespace infem {

/// All chains of a task, dealt to groups of ranks and to threads. What goes in and comes out is laid out like the
/// setup's own model. Every method is collective over all ranks.
class ChainCrew {
 public:
  /// The chains have taken so many `steps` to reach the `states`; without any they are at their start. All models are
  /// built here, on the calling thread, which a user's functions may need.
  ChainCrew(const Setup& setup, const ChainTask& task, const Approximation& approximation, std::int64_t steps,
            const std::vector<ChainState>& states);

  [[nodiscard]] int side_by_side() const { return side_by_side_; }
  /// Takes every chain to step `until`. On the first rank it returns the new rows, [chain][sample][column].
  [[nodiscard]] std::vector<double> advance(std::int64_t until);
  [[nodiscard]] std::vector<ChainState> states() const;
  /// The solves that the setup knows nothing of.
  [[nodiscard]] SolveCounts uncounted_solves() const;

 private:
  void add_workers(const PdeModel& first, const ChainTask& task, const Approximation& approximation, int count);
  /// Only the first rank of a group speaks for it.
  [[nodiscard]] bool leads() const { return !dealer_ ? ranks_.rank() == 0 : dealer_->groups().own().rank() == 0; }
  void work_in_groups(const std::function<void()>& work) const;

  Communicator ranks_;
  int chain_count_;
  ChainArrangement arrangement_;
  std::optional<Dealer> dealer_;  // if there are several groups
  bool is_first_model_counted_ = true;
  std::vector<std::unique_ptr<ChainWorker>> workers_;  // of this rank; each has consecutive chains
  int side_by_side_ = 1;
};

}  // namespace infem
