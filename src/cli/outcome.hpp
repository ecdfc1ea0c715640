#pragma once

#include <functional>
#include <string>

#include "base/communicator.hpp"

namespace infem::cli {

struct Outcome {
  int status = 0;  ///< the exit status
  std::string message;
};

/// Runs `work` and turns whatever it throws into an outcome.
Outcome attempt(const std::function<void()>& work);

/// Runs `work` on every rank and returns one exit status on all; an error is printed once. If some ranks fail and the
/// others do not follow within `patience` seconds, they are taken to be waiting for those, and the job is aborted
/// with the error's status.
int run_together(const Communicator& communicator, const std::function<void()>& work, double patience = 3);

}  // namespace infem::cli
