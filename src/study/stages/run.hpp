#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "inference/checkpoints.hpp"
#include "study/field_output.hpp"
#include "study/kept_parameter.hpp"
#include "study/output/result_files.hpp"
#include "study/setup.hpp"

namespace infem {

class Store;

/// What the stages of a run leave for those after them.
struct Findings {
  Readings readings;
  KeptParameter truth, map;
  std::vector<double> predicted;            ///< at the MAP point
  std::optional<double> largest_curvature;  ///< that the MAP stage saw
  bool is_map_saved = false;
  bool keeps_posterior = false;  ///< for a stage after `posterior`; else that one frees it before it writes

  /// What is lost when the CPU takes over from a card. The functions of stages.hpp make it again.
  struct OnDevice {
    std::vector<Probe> probes;  ///< one for each of the summary's; `Run::compute` makes them
    std::shared_ptr<const InverseProblem> problem;
    std::shared_ptr<const Linearization> point;
    bool point_recomputes = false;
    std::optional<Eigenpairs> pairs;
    std::optional<LaplacePosterior> posterior;
  } on_device;
};

/// What the stages of one run share. A stage calls `compute`, `end_stage` and `save`, which are collective.
class Run {
 public:
  /// `clock` has run since the start of the study.
  Run(Setup& setup, ResultFiles& files, Store& store, Communicator communicator, StudyObserver& observer,
      Stopwatch clock);

  /// Runs the stages, and writes the last summary whether they fail or not.
  Summary perform(const std::function<void()>& stages);

  [[nodiscard]] Setup& setup() const { return setup_; }
  [[nodiscard]] const ProblemFile& file() const { return setup_.file(); }
  [[nodiscard]] const PdeModel& model() const { return setup_.model(); }
  [[nodiscard]] MessageLog& log() const { return setup_.log(); }
  [[nodiscard]] ResultFiles& files() const { return files_; }
  [[nodiscard]] Store& store() const { return store_; }
  [[nodiscard]] const Communicator& communicator() const { return communicator_; }
  [[nodiscard]] StudyObserver& observer() const { return observer_; }
  [[nodiscard]] Summary& summary() { return summary_; }
  [[nodiscard]] Findings& found() { return found_; }
  /// With the time, the messages and the files so far.
  const Summary& current_summary();

  /// `work` may be started again, on the CPU.
  void compute(const char* name, const std::function<void()>& work);
  /// Likewise. Its checkpoints hold a state only if that was saved for this problem, MAP point and eigenpairs, and with
  /// the same `settings`: those of the stage, in words, without the ones that only say how far to go. A finished stage
  /// saves its last state, so that it is not repeated. Ctrl-C waits for the next `is_due`. The
  /// name must be one of `stored_stages`.
  void compute_with_checkpoints(const char* name, const std::string& settings,
                                const std::function<void(Checkpoints&)>& work);
  /// For a `step` of the stage that has checkpoints of its own.
  void compute_step(const char* name, const char* step, const std::string& settings,
                    const std::function<void(Checkpoints&)>& work);
  /// Adds a row to the summary's stages.
  void end_stage(const char* name);
  /// Writes the results of the stage that has just ended, and tells the observer.
  void save(const std::function<void(FieldOutput&)>& write_results = {});
  /// For a stage that saves nothing.
  void announce_stage() { observer_.stage_finished(summary_.stages.back()); }

  /// Empty on the CPU.
  [[nodiscard]] std::optional<DeviceCounters> device_counters() const;
  [[nodiscard]] std::optional<DeviceCounters> counters_since(const std::optional<DeviceCounters>& start) const;
  /// Sets that entry of each probe in the summary. For use within `compute`.
  void evaluate_probes(const Vector& parameter, std::optional<double> ProbeSummary::* entry);

 private:
  void record_end(Summary::Status status, const std::string& message);

  Setup& setup_;
  ResultFiles& files_;
  Store& store_;
  Communicator communicator_;
  StudyObserver& observer_;
  Stopwatch clock_, stage_clock_;
  SolveCounts counts_;  // at the start of the stage
  Traffic traffic_;     // likewise
  Summary summary_;
  Findings found_;
};

}  // namespace infem
