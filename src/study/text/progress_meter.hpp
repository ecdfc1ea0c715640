#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace infem {

/// Decides when a task's progress is worth a line, and words it. A task that ends quickly gets none.
class ProgressMeter {
 public:
  /// A bar is redrawn in place, so it can come often; plain lines pile up in a log.
  explicit ProgressMeter(bool draws_bar) : draws_bar_(draws_bar) {}

  /// The line to show at the time `now`, in seconds, if one is due.
  std::optional<std::string> update(std::string_view task, std::int64_t done, std::int64_t total, double now);

 private:
  bool draws_bar_;
  std::string task_;
  double started_ = 0, next_due_ = 0;
  std::int64_t done_at_start_ = 0;
};

}  // namespace infem
