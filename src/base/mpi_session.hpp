#pragma once

namespace infem {

/// Starts MPI unless it is running, and ends it if it started it.
class MpiSession {
 public:
  /// Throws InputError when the launcher of another MPI has started several separate copies of the program.
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();

 private:
  bool started_ = false;
};

}  // namespace infem
