#pragma once

#include "base/communicator.hpp"

// Ctrl-C as an exception that all ranks throw at the same place.
namespace infem {

/// Safe in a signal handler.
void request_interruption();
/// Returns whether one was pending.
bool cancel_interruption();

/// While one lives, `stop_if_interrupted` acts for groups of so many ranks. Smaller groups do not keep in step with the
/// others, so they cannot stop alone.
class InterruptibleRanks {
 public:
  explicit InterruptibleRanks(int count);
  InterruptibleRanks(const InterruptibleRanks&) = delete;
  InterruptibleRanks& operator=(const InterruptibleRanks&) = delete;
  ~InterruptibleRanks();

 private:
  int outer_;
};

/// Throws Interrupted if some rank has a request pending. Collective.
void stop_if_interrupted(const Communicator& ranks);

}  // namespace infem
