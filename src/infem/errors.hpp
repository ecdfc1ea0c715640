#pragma once

#include <stdexcept>

namespace infem {

/// A fault in what the user gave: exit status 2. The message says where, what was found and what to do.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A solve overflowed, stalled or met a singular operator: exit status 3. Always thrown on every rank.
class SolveError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The requested device is missing, or the work does not fit in memory: exit status 4.
class ResourceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ctrl-C stopped a call; see `Interruptible`.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace infem
