#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/communicator.hpp"
#include "base/reporter.hpp"
#include "device/selection.hpp"
#include "infem/stored.hpp"
#include "inference/derivative_check.hpp"
#include "study/input/toml_value.hpp"
#include "study/summary.hpp"

// From the tables of a problem to results. These functions are collective and throw the errors of infem/errors.hpp.
namespace infem {

struct StudyRequest {
  TomlValue document;
  DeviceRequest device;
  std::optional<Placement> placement;  ///< devices that the caller has opened, in place of `device`
  std::optional<int> threads;
  int groups = 1;  ///< of ranks, which split the samples and right-hand sides after the MAP point
  api::RunOptions run{};
};

/// Follows a study as it goes. Every rank makes the same calls; this base class drops them.
class StudyObserver : public Reporter {
 public:
  virtual void problem_built(const ProblemSummary& /*problem*/, const HardwareSummary& /*hardware*/) {}
  virtual void newton_step(const NewtonStep& /*step*/) {}
  virtual void stage_finished(const StageSummary& /*stage*/) {}
};

/// Runs every stage that the file has a table for, and writes to `folder` after each. If the request lets it replace
/// the results of an earlier run, that happens at the first write. An optimiser that stops short is a SolveError,
/// thrown once its best iterate is written.
Summary run_study(const StudyRequest& request, const std::filesystem::path& folder, const Communicator& communicator,
                  StudyObserver& observer);

/// What `run_study` would choose and need. A problem that does not fit is a result, not an error.
Plan plan_study(const StudyRequest& request, const Communicator& communicator, StudyObserver& observer);

/// The state at one value of the parameters, with the derived fields and what the sensors read. `at` is as for
/// `ProblemFile::parameter_value`; by default they are the priors' means.
Summary forward_study(const StudyRequest& request, const std::vector<std::string>& at,
                      const std::filesystem::path& folder, const Communicator& communicator, StudyObserver& observer);

/// As for `ProblemFile::parameter_value`.
struct VerifyRequest {
  std::vector<std::string> at;         ///< by default the prior's mean
  std::vector<std::string> direction;  ///< by default a fixed draw from the prior

  static constexpr std::uint64_t direction_key = 0x7665726966790000;  ///< of that draw
};

struct Verification {
  DerivativeCheck check;
  HardwareSummary hardware;
  ProblemSummary problem;
};

Verification verify_study(const StudyRequest& request, const VerifyRequest& where, const Communicator& communicator,
                          StudyObserver& observer);

}  // namespace infem
