#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "cli/reports.hpp"
#include "cli/text.hpp"
#include "infem/errors.hpp"

namespace infem::cli {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

/// A message that cannot be shown is no reason to end a run.
void put(std::string_view text) { static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr)); }

bool can_redraw_lines() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

}  // namespace

Console::Console(bool speaks) : speaks_(speaks), is_terminal_(can_redraw_lines()), meter_(is_terminal_) {}

void Console::result(std::string_view text) const {
  if (!speaks_) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) return;  // the reader, such as head, has seen enough
  throw ResourceError("cannot write to standard output: " + std::generic_category().message(errno));
}

void Console::message(std::string_view text) {
  if (!speaks_) return;
  erase_bar();
  put(printable(text));
}

void Console::note(std::string_view text) { message(fmt::format("note: {}\n", text)); }

void Console::warning(std::string_view text) { message(fmt::format("warning: {}\n", text)); }

void Console::progress(std::string_view task, std::int64_t done, std::int64_t total) {
  if (!speaks_) return;
  if (done >= total) erase_bar();
  const auto line = meter_.update(task, done, total, clock_.seconds());
  if (!line) return;
  if (is_terminal_) {
    // Without wrapping, so that on a narrow terminal the bar is still one line to erase.
    put(fmt::format("{}\x1b[?7l{}\x1b[?7h", erase_line, printable(*line)));
    shows_bar_ = true;
  } else {
    message(*line + "\n");
  }
}

void Console::problem_built(const ProblemSummary& problem, const HardwareSummary& hardware) {
  message(problem_report(problem, hardware));
}

void Console::newton_step(const NewtonStep& step) { message(newton_row(step, clock_.seconds())); }

void Console::stage_finished(const StageSummary& stage) { message(stage_report(stage)); }

void Console::erase_bar() {
  if (shows_bar_) put(erase_line);
  shows_bar_ = false;
}

void print_error(std::string_view message) { put(fmt::format("error: {}\n", printable(message))); }

}  // namespace infem::cli
