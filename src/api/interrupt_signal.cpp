#include "api/interrupt_signal.hpp"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "base/interruption.hpp"
#include "infem/hardware.hpp"

namespace infem::api {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler has nothing else
std::atomic<int> interruptibles = 0, signal_takers = 0;
std::atomic<bool> is_terminating = false;
std::atomic<std::int64_t> requested_at = 0;
struct sigaction earlier_action{};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

std::int64_t clock_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

void end_process_by(int signal) {
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

// A launcher may pass on a signal that its ranks have had too, so only a later one says that the user will not wait.
void on_interrupt(int signal) {
  constexpr std::int64_t echo_milliseconds = 1000;
  if (signal == SIGTERM) is_terminating = true;
  if (!is_interruption_requested()) requested_at = clock_milliseconds();
  request_interruption();
  const bool would_end = signal == SIGTERM || earlier_action.sa_handler == SIG_DFL;
  if (would_end && clock_milliseconds() - requested_at > echo_milliseconds) end_process_by(signal);
}

void take_signal(int signal) {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

bool is_interruptible() { return interruptibles > 0; }

Interruptible::Interruptible(bool takes_signal) : takes_signal_(takes_signal) {
  ++interruptibles;
  if (!takes_signal || signal_takers++ > 0) return;
  sigaction(SIGINT, nullptr, &earlier_action);
  if (earlier_action.sa_handler != SIG_IGN) take_signal(SIGINT);
}

Interruptible::~Interruptible() {
  --interruptibles;
  if (!takes_signal_ || --signal_takers > 0) return;
  sigaction(SIGINT, &earlier_action, nullptr);
  if (cancel_interruption()) static_cast<void>(std::raise(SIGINT));
}

DelayedTermination::DelayedTermination() {
  struct sigaction earlier{};
  sigaction(SIGTERM, nullptr, &earlier);
  takes_signal_ = signal_takers > 0 && earlier.sa_handler == SIG_DFL;
  if (takes_signal_) take_signal(SIGTERM);
}

DelayedTermination::~DelayedTermination() {
  if (!takes_signal_) return;
  static_cast<void>(std::signal(SIGTERM, SIG_DFL));
  if (is_terminating) end_process_by(SIGTERM);
}

}  // namespace infem::api
