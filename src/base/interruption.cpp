#include "base/interruption.hpp"

#include <atomic>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler has nothing else
std::atomic<bool> is_requested = false;
int interruptible_ranks = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

void request_interruption() { is_requested = true; }
bool cancel_interruption() { return is_requested.exchange(false); }

InterruptibleRanks::InterruptibleRanks(int count) : outer_(std::exchange(interruptible_ranks, count)) {}
InterruptibleRanks::~InterruptibleRanks() { interruptible_ranks = outer_; }

void stop_if_interrupted(const Communicator& ranks) {
  if (ranks.size() != interruptible_ranks || !ranks.any(is_requested)) return;
  cancel_interruption();
  throw Interrupted("interrupted");
}

}  // namespace infem
