#include "api/interrupt_signal.hpp"

#include <atomic>
#include <csignal>

#include "base/interruption.hpp"
#include "infem/hardware.hpp"

namespace infem::api {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler has nothing else
std::atomic<int> interruptibles = 0, signal_takers = 0;
struct sigaction earlier_action{};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void on_interrupt(int /*signal*/) { request_interruption(); }

}  // namespace

bool is_interruptible() { return interruptibles > 0; }

Interruptible::Interruptible(bool takes_signal) : takes_signal_(takes_signal) {
  ++interruptibles;
  if (!takes_signal || signal_takers++ > 0) return;
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, nullptr, &earlier_action);
  if (earlier_action.sa_handler != SIG_IGN) sigaction(SIGINT, &action, nullptr);
}

Interruptible::~Interruptible() {
  --interruptibles;
  if (!takes_signal_ || --signal_takers > 0) return;
  sigaction(SIGINT, &earlier_action, nullptr);
  if (cancel_interruption()) static_cast<void>(std::raise(SIGINT));
}

}  // namespace infem::api
