#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/groups/model_groups.hpp"
#include "study/input/problem_file.hpp"
#include "study/plan.hpp"
#include "study/study.hpp"

namespace infem {

class InputRecord;

/// Keeps each distinct message for the summary and passes it on; a repeat is dropped.
class MessageLog : public Reporter {
 public:
  explicit MessageLog(Reporter& next) : next_(&next) {}
  void note(std::string_view message) override;
  void warning(std::string_view message) override;
  void progress(std::string_view task, std::int64_t done, std::int64_t total) override {
    next_->progress(task, done, total);
  }
  /// Repeats on every rank the warnings that only some have had, such as that of a card running low. Collective.
  void share_warnings(const Communicator& communicator);
  /// Lets every message be said again.
  void forget() { *this = MessageLog(*next_); }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Reporter* next_;
  std::vector<std::string> notes_, warnings_;
  std::size_t shared_ = 0;
};

/// The start of every study: the file is read, the hardware is opened and the stages are planned, but nothing large is
/// built until `build_model`. It must outlive all that comes from the model. Everything but the accessors is
/// collective.
class Setup {
 public:
  using StageList = std::vector<StageRequest> (*)(const ProblemFile& file, double parameter_dofs);

  /// Where it may, it takes the CPU for stages that do not fit the card.
  Setup(const StudyRequest& request, StageList stages, Communicator communicator, StudyObserver& observer,
        Purpose purpose = Purpose::inversion);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  [[nodiscard]] const ProblemFile& file() const { return file_; }
  /// See study/store/fingerprint.hpp. Not collective.
  [[nodiscard]] std::map<std::string, std::string> fingerprint() const;
  /// Of this rank.
  [[nodiscard]] int own_threads() const { return own_threads_; }
  [[nodiscard]] int group_count() const { return group_count_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Communicator& communicator() const { return communicator_; }
  [[nodiscard]] MessageLog& log() { return log_; }
  /// Both are for after `build_model`.
  [[nodiscard]] const ProblemSummary& problem() const { return problem_; }
  [[nodiscard]] const PdeModel& model() const { return model_.value(); }
  /// Null until a stage has split the ranks into several.
  [[nodiscard]] const ModelGroups* groups() const { return groups_ ? &*groups_ : nullptr; }
  /// The groups share its experiments, if there are enough of those.
  [[nodiscard]] std::shared_ptr<const InverseProblem> inverse_problem(const Readings& readings) const;
  /// Of every model so far.
  [[nodiscard]] SolveCounts solve_counts() const;

  [[nodiscard]] HardwareSummary hardware() const;
  [[nodiscard]] Plan plan() const;
  /// Throws ResourceError, with the estimate, unless every stage fits.
  void require_room();
  /// Also tells the observer what was built, and what to doubt about the prior.
  void build_model();

  /// In place of the stages that it was made for. Throws ResourceError unless the host has room for the eigenpairs, or
  /// without `laplace` for the MAP point.
  void plan_stages(const MapOptions& map, const std::optional<LaplaceRequest>& laplace);
  /// Plans the stage again, sets the model to store or to recompute its coefficients, forms the groups of ranks that
  /// the stage wants, and runs `work`. If the card fails and the CPU may take over, it calls `leave_card`, in which the
  /// caller must drop all that came from the model, and starts `work` again on a new model.
  void run_stage(const std::string& name, const std::function<void()>& work,
                 const std::function<void()>& leave_card = {});
  /// In the stage that runs or has just run.
  [[nodiscard]] bool recomputes() const { return recomputes_; }

 private:
  [[nodiscard]] DeviceCounters counters() const;
  [[nodiscard]] bool all_ranks_can_fall_back() const;
  void take_cpu(const std::string& reason);
  void prepare_stage(const std::string& name);

  Communicator communicator_;
  StudyObserver* observer_;
  MessageLog log_;
  std::shared_ptr<InputRecord> record_;
  ProblemFile file_;
  int own_threads_, threads_, group_count_;
  Placement placement_;
  double program_bytes_;
  Planner planner_;
  std::vector<StageRequest> stages_;
  /// While the CPU may take over: where failed ranks meet, and the next model's own channel.
  std::optional<Communicator> reserve_;
  std::optional<DeviceCounters> card_counters_;  // once the card is given up
  std::string fallback_;
  std::optional<PdeModel> model_, abandoned_model_;
  std::optional<ModelGroups> groups_, abandoned_groups_;
  SolveCounts counts_on_card_;  // once it is given up
  ProblemSummary problem_;
  bool recomputes_ = false;
};

}  // namespace infem
