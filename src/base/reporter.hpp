#pragma once

#include <cstdint>
#include <string_view>

namespace infem {

/// Where the library's messages go. Every rank makes the same calls; this base class drops them.
class Reporter {
 public:
  virtual ~Reporter() = default;
  /// A choice that was made for the user.
  virtual void note(std::string_view /*message*/) {}
  /// A reason to doubt the result.
  virtual void warning(std::string_view /*message*/) {}
  /// `total` may be an estimate that changes between calls; done == total ends the task.
  virtual void progress(std::string_view /*task*/, std::int64_t /*done*/, std::int64_t /*total*/) {}

  static Reporter& silent() {
    static Reporter reporter;
    return reporter;
  }
};

}  // namespace infem
