#include "base/interruption.hpp"

#include <atomic>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler has nothing else
std::atomic<bool> is_requested = false;
int interruptible_ranks = 0;
bool is_deferred = false;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

void request_interruption() { is_requested = true; }
bool is_interruption_requested() { return is_requested; }
bool cancel_interruption() { return is_requested.exchange(false); }

InterruptibleRanks::InterruptibleRanks(int count) : outer_(std::exchange(interruptible_ranks, count)) {}
InterruptibleRanks::~InterruptibleRanks() { interruptible_ranks = outer_; }

DeferredInterruptions::DeferredInterruptions(bool defers) : outer_(std::exchange(is_deferred, defers)) {}
DeferredInterruptions::~DeferredInterruptions() { is_deferred = outer_; }

void stop_if_interrupted(const Communicator& ranks) {
  if (is_deferred || ranks.size() != interruptible_ranks || !ranks.any(is_requested)) return;
  cancel_interruption();
  throw Interrupted("interrupted");
}

}  // namespace infem
