#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/communicator.hpp"
#include "model/memory_estimate.hpp"
#include "study/input/problem_file.hpp"
#include "study/summary.hpp"

namespace infem {

/// A stage that is yet to run.
struct StageRequest {
  std::string name;
  Workload workload;
  double coarse_share = 0;          ///< what its coarse levels take, as a part of the model itself
  bool splits_into_groups = false;  ///< if there are several
};

/// The parameter-sized vectors that Markov chains need beside each model that they run on.
double vectors_of_worker(const ProblemFile& file, double parameter_dofs);

/// The stages that `run` has for this file.
std::vector<StageRequest> stages_of_run(const ProblemFile& file, double parameter_dofs);
std::vector<StageRequest> stages_of_forward(const ProblemFile& file, double parameter_dofs);
std::vector<StageRequest> stages_of_verify(const ProblemFile& file, double parameter_dofs);

/// Fits stages to the memory of one placement. Every method is collective, and gives all ranks the same choices.
class Planner {
 public:
  /// Throws InputError. `program_bytes` is what this process takes before any model.
  Planner(const ModelDescription& description, const Placement& placement, Communicator communicator, int groups,
          double program_bytes);

  [[nodiscard]] const MemoryModel& model() const { return model_; }

  /// With recomputed coefficients if the device has no room to store them.
  [[nodiscard]] StagePlan plan(const StageRequest& stage) const;
  /// Why the stage does not fit the device, and what to do; empty if it fits.
  [[nodiscard]] std::string device_shortage(const StagePlan& stage) const;
  /// Likewise for the host as it is now, when this rank holds `built_bytes` of what the stage needs.
  [[nodiscard]] std::string host_shortage(const StagePlan& stage, double built_bytes = 0) const;
  /// A warning if the stage only just fits the device; else empty.
  [[nodiscard]] std::string device_warning(const StagePlan& stage) const;
  /// Of the rank that has the least; empty on the CPU.
  [[nodiscard]] const std::optional<double>& device_budget() const { return budget_; }

 private:
  [[nodiscard]] std::string device_remedies(const StagePlan& stage) const;

  Communicator communicator_;
  Placement placement_;
  MemoryModel model_;
  std::optional<MemoryModel> group_model_;  // if there are several groups
  int dimension_;
  double program_bytes_;
  std::optional<double> budget_;
};

}  // namespace infem
