#pragma once

#include <memory>

#include "base/stopwatch.hpp"
#include "infem/log.hpp"
#include "study/study.hpp"

namespace infem::api {

/// Puts what a study does into words, for a user's log on the first of the `ranks`.
class Narrator final : public StudyObserver {
 public:
  Narrator(std::shared_ptr<Log> log, Communicator ranks);

  void say(std::string_view lines);
  /// Newton steps show the time since this call.
  void restart_clock() { clock_ = {}; }

  void note(std::string_view text) override;
  void warning(std::string_view text) override;
  /// Also where Ctrl-C stops a task that has no solve on all the ranks.
  void progress(std::string_view task, std::int64_t done, std::int64_t total) override;
  void problem_built(const ProblemSummary& problem, const HardwareSummary& hardware) override;
  void newton_step(const infem::NewtonStep& step) override;
  void stage_finished(const StageSummary& stage) override;

 private:
  std::shared_ptr<Log> log_;  // null on the other ranks
  Communicator ranks_;
  Stopwatch clock_;
};

}  // namespace infem::api
