#pragma once

#include <functional>

#include "base/communicator.hpp"

namespace infem {

/// Equal groups of consecutive ranks, which can work apart from each other.
class RankGroups {
 public:
  /// `count` must divide the number of ranks. Collective.
  RankGroups(Communicator all, int count);

  [[nodiscard]] const Communicator& all() const { return all_; }
  /// The ranks of this one's group.
  [[nodiscard]] const Communicator& own() const { return own_; }
  [[nodiscard]] int count() const { return all_.size() / own_.size(); }
  [[nodiscard]] int group_of(int rank) const { return rank / own_.size(); }
  [[nodiscard]] int own_group() const { return group_of(all_.rank()); }

  /// Runs `work`, which may be collective within the group. A SolveError of one group is thrown on all ranks.
  void work_apart(const std::function<void()>& work) const;

 private:
  Communicator all_, own_;
};

}  // namespace infem
