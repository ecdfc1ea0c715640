#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/traffic.hpp"
#include "device/device.hpp"
#include "inference/laplace.hpp"
#include "inference/map_point.hpp"
#include "model/description.hpp"
#include "model/memory_estimate.hpp"
#include "study/answers/answers_summary.hpp"
#include "study/chains/mcmc_summary.hpp"
#include "study/input/prior_scales.hpp"

// What a run has found so far, as plain values with the names of summary.json.
namespace infem {

struct HardwareSummary {
  std::string kernels, solves;  ///< the back ends that really do the work
  std::string kernels_hardware, solves_hardware;
  int ranks = 1;
  int groups = 1;                      ///< of ranks, after the MAP point
  int threads = 1;                     ///< the most on any rank
  DeviceCounters counters;             ///< summed over the ranks; the peak is the highest rank's
  std::optional<double> budget_bytes;  ///< of one rank, on a device
  std::string fallback;                ///< why `auto` left the card for the CPU; else empty
};

struct StateSummary {
  FieldDescription description;
  std::int64_t dofs = 0;
};

struct ParameterSummary {
  ParameterDescription description;
  std::int64_t dofs = 0;
  std::optional<PriorScales> scales{};
  /// With synthetic data: L2 distances from the truth, relative to its norm.
  std::optional<double> relative_error{}, prior_mean_relative_error{};
};

struct DataSummary {
  std::string name;
  std::int64_t sensors = 0, readings = 0, skipped = 0;
  std::optional<double> noise_std;  ///< if all its readings have the same
  std::optional<double> misfit;     ///< at the MAP point, or at the parameters of a forward solve
  double squares = 0;               ///< of the standardized residuals there
  std::int64_t outliers = 0;        ///< of those, how many are beyond 3 in magnitude
  std::string noise{};              ///< the model of the errors in words, unless it is the plain one
  bool is_robust = false;           ///< the model expects outliers

  [[nodiscard]] double rms_standardized_residual() const { return std::sqrt(squares / static_cast<double>(readings)); }
};

struct ProblemSummary {
  MeshSource mesh;
  std::vector<StateSummary> states;
  std::int64_t state_dofs = 0, parameter_dofs = 0;
  std::vector<ParameterSummary> parameters;
  std::vector<DataSummary> data;
  bool has_priors = true;  ///< a forward solve has none
  bool linear = false, symmetric = false;
  std::optional<TimeDescription> time;
  std::optional<int> checkpoints;      ///< of each experiment, unless every step is kept
  int experiments = 1, operators = 1;  ///< the latter counts experiments that share one once
  std::string solver;
  double estimated_memory_bytes = 0, estimated_device_bytes = 0;  ///< of one rank
};

/// Work with the PDE's operator.
struct SolveCounts {
  std::int64_t fine_solves = 0, krylov_iterations = 0;
};

/// What a resumed run found of a stage.
enum class StageStart : std::uint8_t { scratch, checkpoint, result };

struct StageSummary {
  std::string name;
  double seconds = 0;
  double output_seconds = 0;     ///< spent on its files, besides `seconds`
  double peak_memory_bytes = 0;  ///< of the highest rank, from the start of the run
  SolveCounts counts;
  std::string kernels{}, solves{};
  bool recomputes = false;
  double peak_device_bytes = 0;  ///< like `peak_memory_bytes`; 0 if no device was used
  Traffic traffic{};             ///< of the busiest rank
  StageStart start = StageStart::scratch;
};

struct StagePlan {
  std::string name;
  MemoryEstimate memory;
  bool recomputes = false;  ///< coefficients, instead of storing them
};

/// What a study would do, and what it would take.
struct Plan {
  HardwareSummary hardware;
  double state_dofs = 0, parameter_dofs = 0;
  bool symmetric = false;
  std::string solver;
  std::vector<StagePlan> stages;            ///< for this rank
  double host_bytes = 0, device_bytes = 0;  ///< the most of any stage and rank
  std::string shortage;                     ///< why it does not fit, and what to do; empty if it fits
};

struct MapSummary {
  bool converged = false;
  double cost = 0, misfit = 0, regularization = 0;
  double gradient_norm = 0, reference_gradient_norm = 0;
  int newton_iterations = 0, cg_iterations = 0;
  std::vector<CoarseRun> coarse_runs;
  std::vector<NewtonStep> history;
  std::vector<DeviceCounters> step_counters;  ///< for each row of the history, if a device did the work
  double rms_standardized_residual = 0;
  std::string method{};
  std::int64_t active_bounds = 0;  ///< unknowns that lie on a bound
};

struct LaplaceSummary {
  HessianKind hessian = HessianKind::full;
  std::vector<double> eigenvalues;
  double smallest_seen = 0, largest_omitted = 0;
  int hessian_actions = 0;
  std::optional<DeviceCounters> counters;  ///< of the search for the eigenpairs, if a device did the work
  struct StdField {
    int samples = 0;  ///< 0 if exact
    double relative_error = 0;
  };
  std::optional<StdField> std_field;
};

struct ProbeSummary {
  std::size_t parameter = 0;
  int component = 0;
  std::optional<Point> at;  ///< empty for a value of a parameter with regions
  std::string region;
  std::optional<double> map, truth;
  std::optional<Variances> variances;
};

namespace stage {
inline constexpr const char* setup = "setup";
inline constexpr const char* synthetic_data = "synthetic_data";
inline constexpr const char* map = "map";
inline constexpr const char* eigenpairs = "eigenpairs";
inline constexpr const char* posterior = "posterior";
inline constexpr const char* gaussian_check = "gaussian_check";
inline constexpr const char* predictions = "predictions";
inline constexpr const char* mcmc = "mcmc";
inline constexpr const char* verify = "verify";
inline constexpr const char* forward = "forward";
}  // namespace stage

struct Summary {
  enum class Status : std::uint8_t { unfinished, done, failed };
  Status status = Status::unfinished;
  std::string error;
  HardwareSummary hardware;
  ProblemSummary problem;
  bool synthetic = false;
  std::optional<MapSummary> map;
  std::optional<LaplaceSummary> laplace;
  std::optional<PosteriorSummary> posterior;
  std::vector<Prediction> predictions;
  std::optional<McmcSummary> mcmc;
  std::vector<ProbeSummary> probes;
  std::vector<StageSummary> stages;
  double seconds = 0;
  std::vector<std::string> notes, warnings;
  std::vector<std::string> files;  ///< those to open, beside summary.json
};

inline const char* name_of(HessianKind kind) { return kind == HessianKind::full ? "full" : "gauss-newton"; }

inline const char* name_of(PriorDescription::Kind kind) {
  return std::array{"bilaplacian", "laplacian", "independent", "dense", "total-variation"}.at(
      static_cast<std::size_t>(kind));
}

/// As the key `space` has it.
inline const char* space_name(const ParameterDescription& parameter) {
  if (parameter.regions) return parameter.is_constant() ? "constant" : "regions";
  return parameter.order == 0 ? "L2" : "H1";
}

}  // namespace infem
