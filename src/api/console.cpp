#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "base/printable.hpp"
#include "base/stopwatch.hpp"
#include "infem/log.hpp"
#include "study/text/progress_meter.hpp"

namespace infem::api {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

/// A message that cannot be shown is no reason to end a run.
void put(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

bool can_redraw_lines() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

class Console final : public Log {
 public:
  Console() = default;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override { erase_bar(); }

  void message(std::string_view lines) override {
    erase_bar();
    put(lines);
  }

  void warning(std::string_view text) override {
    erase_bar();
    Log::warning(text);
  }

  void progress(std::string_view task, std::int64_t done, std::int64_t total) override {
    if (done >= total) erase_bar();
    const auto line = meter_.update(task, done, total, clock_.seconds());
    if (!line) return;
    if (!is_terminal_) return message(printable(*line) + "\n");
    // Without wrapping, so that on a narrow terminal the bar is still one line to erase.
    put(fmt::format("{}\x1b[?7l{}\x1b[?7h", erase_line, printable(*line)));
    shows_bar_ = true;
  }

 private:
  void erase_bar() {
    if (shows_bar_) put(erase_line);
    shows_bar_ = false;
  }

  bool is_terminal_ = can_redraw_lines(), shows_bar_ = false;
  ProgressMeter meter_{is_terminal_};
  Stopwatch clock_;
};

}  // namespace

void Log::warning(std::string_view text) { put(fmt::format("warning: {}\n", text)); }

std::shared_ptr<Log> console() { return std::make_shared<Console>(); }

}  // namespace infem::api
