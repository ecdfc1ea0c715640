#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/pde_model.hpp"
#include "study/input/problem_file.hpp"
#include "study/memory_check.hpp"
#include "study/study.hpp"

namespace infem {

/// Keeps each distinct message for the summary and passes it on; a repeat is dropped.
class MessageLog : public Reporter {
 public:
  explicit MessageLog(Reporter& next) : next_(&next) {}
  void note(std::string_view message) override;
  void warning(std::string_view message) override;
  void progress(std::string_view task, std::int64_t done, std::int64_t total) override {
    next_->progress(task, done, total);
  }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Reporter* next_;
  std::vector<std::string> notes_, warnings_;
};

/// The start of every study: the file is read and the hardware is opened, but nothing large is built yet. It must
/// outlive the model. Everything but the accessors is collective.
class Setup {
 public:
  Setup(const StudyRequest& request, Communicator communicator, StudyObserver& observer);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  [[nodiscard]] const ProblemFile& file() const { return file_; }
  [[nodiscard]] MessageLog& log() { return log_; }
  /// Complete after `build_model`.
  [[nodiscard]] const ProblemSummary& problem() const { return problem_; }
  [[nodiscard]] HardwareSummary hardware() const;

  /// Throws ResourceError unless the model and `extra` fit in memory.
  void check_memory(const ExtraMemory& extra);
  /// Also tells the observer what was built, and what to doubt about the prior.
  [[nodiscard]] PdeModel build_model();

 private:
  Communicator communicator_;
  StudyObserver* observer_;
  MessageLog log_;
  ProblemFile file_;
  int threads_;
  Placement placement_;
  ProblemSummary problem_;
};

}  // namespace infem
