#include "study/text/progress_meter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "study/text/words.hpp"

namespace infem {
namespace {

constexpr int bar_width = 20;
constexpr double bar_delay = 0.5;
constexpr double bar_interval = 0.1;
constexpr double shortest_line_interval = 5;
constexpr double longest_line_interval = 300;

std::string time_left(double seconds) {
  return seconds < 59 ? fmt::format("{:.0f} s", std::ceil(seconds)) : format_duration(std::ceil(seconds));
}

}  // namespace

std::optional<std::string> ProgressMeter::update(std::string_view task, std::int64_t done, std::int64_t total,
                                                 double now) {
  if (done >= total) {
    task_.clear();
    return std::nullopt;
  }
  if (task != task_) {
    task_ = task;
    started_ = now;
    done_at_start_ = done;
    next_due_ = now + (draws_bar_ ? bar_delay : shortest_line_interval);
  }
  if (now < next_due_) return std::nullopt;
  const double elapsed = now - started_;
  next_due_ =
      now + (draws_bar_ ? bar_interval : std::clamp(elapsed / 4, shortest_line_interval, longest_line_interval));

  std::string line = fmt::format("{}: ", task);
  if (draws_bar_) line += fmt::format("[{:<{}}] ", std::string(bar_width * done / total, '#'), bar_width);
  line += fmt::format("{} of {}", done, total);
  if (done > done_at_start_) {
    const double left = elapsed * static_cast<double>(total - done) / static_cast<double>(done - done_at_start_);
    line += fmt::format(", about {} left", time_left(left));
  }
  return line;
}

}  // namespace infem
