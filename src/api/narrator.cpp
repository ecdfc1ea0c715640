#include "api/narrator.hpp"

#include <fmt/format.h>

#include "base/interruption.hpp"
#include "base/printable.hpp"
#include "study/text/reports.hpp"

namespace infem::api {

Narrator::Narrator(std::shared_ptr<Log> log, Communicator ranks) : ranks_(std::move(ranks)) {
  if (ranks_.rank() == 0) log_ = log ? std::move(log) : std::make_shared<Log>();
}

void Narrator::say(std::string_view lines) {
  if (log_) log_->message(printable(lines));
}

void Narrator::note(std::string_view text) { say(fmt::format("note: {}\n", text)); }

void Narrator::warning(std::string_view text) {
  if (log_) log_->warning(printable(text));
}

void Narrator::progress(std::string_view task, std::int64_t done, std::int64_t total) {
  if (log_) log_->progress(task, done, total);
  stop_if_interrupted(ranks_);
}

void Narrator::problem_built(const ProblemSummary& problem, const HardwareSummary& hardware) {
  say(problem_report(problem, hardware));
}

void Narrator::newton_step(const infem::NewtonStep& step) { say(newton_row(step, clock_.seconds())); }

void Narrator::stage_finished(const StageSummary& stage) { say(stage_report(stage)); }

}  // namespace infem::api
