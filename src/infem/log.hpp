#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace infem::api {

/// Hears what a call has to say, on the first rank only. Its methods must not throw. This base class, which also
/// stands for a null pointer, prints warnings on standard error and drops the rest.
class Log {
 public:
  virtual ~Log() = default;
  /// Whole lines: what was built, notes, Newton steps and timings.
  virtual void message(std::string_view /*lines*/) {}
  /// A reason to doubt the result.
  virtual void warning(std::string_view text);
  /// `total` may be an estimate that changes between calls; done == total ends the task.
  virtual void progress(std::string_view /*task*/, std::int64_t /*done*/, std::int64_t /*total*/) {}
};

/// Prints everything on standard error, as the command line does.
[[nodiscard]] std::shared_ptr<Log> console();

}  // namespace infem::api
