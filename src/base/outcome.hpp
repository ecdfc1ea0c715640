#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>

#include "base/communicator.hpp"

// How errors reach every rank, and the user.
namespace infem {

struct Outcome {
  int status = 0;  ///< the program's exit status
  std::string message;
};

/// Null if `work` throws nothing.
std::exception_ptr error_of(const std::function<void()>& work);
Outcome outcome_of(const std::exception_ptr& error);

/// Throws on every rank the error that the rank `first` has as its `own`, unless that is beyond the last. Collective.
void throw_first_error(const Communicator& ranks, int first, const std::exception_ptr& own);

constexpr double usual_patience = 5;

/// Runs `work` on every rank, and throws on all the error of the lowest that failed. A rank that fails while the others
/// wait for it in a collective call ends the whole job after `patience` seconds. `work` must not use `meeting`.
void run_together(const Communicator& meeting, const std::function<void()>& work, double patience = usual_patience);

/// Prints on standard error, whatever the rank.
void print_error(std::string_view message);
[[noreturn]] void abort_job(const Communicator& ranks, const Outcome& outcome);

}  // namespace infem
