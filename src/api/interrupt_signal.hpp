#pragma once

namespace infem::api {

/// Whether an `Interruptible` lives.
bool is_interruptible();

/// While one lives within an `Interruptible`, a SIGTERM that would end the process acts like Ctrl-C. It ends the
/// process afterwards.
class DelayedTermination {
 public:
  DelayedTermination();
  DelayedTermination(const DelayedTermination&) = delete;
  DelayedTermination& operator=(const DelayedTermination&) = delete;
  ~DelayedTermination();

 private:
  bool takes_signal_ = false;
};

}  // namespace infem::api
