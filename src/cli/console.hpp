#pragma once

#include <string_view>

#include "base/stopwatch.hpp"
#include "cli/progress_meter.hpp"
#include "study/study.hpp"

namespace infem::cli {

/// The program's two streams: results go to standard output, and all else to standard error.
class Console : public StudyObserver {
 public:
  /// Only one rank `speaks`.
  explicit Console(bool speaks);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override { erase_bar(); }

  /// Throws ResourceError if standard output cannot take it.
  void result(std::string_view text) const;
  /// One or more whole lines.
  void message(std::string_view text);

  void note(std::string_view text) override;
  void warning(std::string_view text) override;
  void progress(std::string_view task, std::int64_t done, std::int64_t total) override;
  void problem_built(const ProblemSummary& problem, const HardwareSummary& hardware) override;
  void newton_step(const NewtonStep& step) override;
  void stage_finished(const StageSummary& stage) override;

 private:
  void erase_bar();

  bool speaks_, is_terminal_;
  bool shows_bar_ = false;
  ProgressMeter meter_;
  Stopwatch clock_;
};

/// Prints on standard error, whatever the rank.
void print_error(std::string_view message);

}  // namespace infem::cli
