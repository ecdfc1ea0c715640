#pragma once

#include "base/communicator.hpp"

// Ctrl-C as an exception that all ranks throw at the same place.
namespace infem {

// These two are safe in a signal handler.
void request_interruption();
[[nodiscard]] bool is_interruption_requested();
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

/// While one lives that `defers`, `stop_if_interrupted` does nothing, so that the work can reach a checkpoint first.
class DeferredInterruptions {
 public:
  explicit DeferredInterruptions(bool defers = true);
  DeferredInterruptions(const DeferredInterruptions&) = delete;
  DeferredInterruptions& operator=(const DeferredInterruptions&) = delete;
  ~DeferredInterruptions();

 private:
  bool outer_;
};

/// Throws Interrupted if some rank has a request pending. Collective.
void stop_if_interrupted(const Communicator& ranks);

}  // namespace infem
