#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "form/parser.hpp"
#include "inference/laplace.hpp"
#include "inference/map_point.hpp"
#include "inference/sampling/options.hpp"
#include "model/description.hpp"
#include "study/answers/requests.hpp"
#include "study/input/toml_value.hpp"

namespace infem {

struct NoiseModel;

/// What the file says of one of `ModelDescription::sensors`, besides what the model needs.
struct DataSet {
  std::string name;                 ///< empty if [data] is the only set
  std::vector<std::string> labels;  ///< of the sensors, or none
  std::int64_t skipped = 0;         ///< empty readings
  /// For synthetic data, by component or by reading. If empty: `relative_noise` times the set's largest noise-free
  /// reading in magnitude.
  std::vector<double> noise_std;
  double relative_noise = 0;
  std::shared_ptr<const NoiseModel> noise{};  ///< from the table of that name
};

/// A request for readings made from known parameters.
struct SyntheticData {
  /// For each parameter; if empty, its part of the prior's mean plus its `sample(truth_key)`.
  std::vector<std::optional<FieldValue>> truth;
  std::uint64_t truth_key = 0;
  std::uint64_t noise_key = 0;  ///< of `draw_readings`
};

/// The table [laplace]. Its one seed gives each use a stream of its own.
struct LaplaceRequest {
  EigenOptions eigen;
  VarianceFieldOptions variance;
  int samples = 3;               ///< Posterior samples to write.
  std::uint64_t sample_key = 0;  ///< Sample i has the key random_key(sample_key, i).
  AnswersRequest answers{};
};

/// The table [output].
struct OutputSettings {
  PointSet probes;
  std::vector<std::pair<std::string, FieldValue>> fields;  ///< expressions of the state and the parameters
  std::vector<Point> grid;                                 ///< x fastest
  std::optional<Point> slices{};                           ///< where the slices in the report meet
  int frames = 40;                                         ///< of a series after its first, at most; 0 for no series
  std::optional<std::vector<int>> experiments{};           ///< that get a series
};

/// A problem file and its data as plain, checked values.
struct ProblemFile {
  ModelDescription model;
  bool has_priors = true;  ///< else the model's are stand-ins
  std::vector<DataSet> sets;
  std::variant<Readings, SyntheticData> data;
  std::optional<MapOptions> map;  ///< Also present if the file has only [laplace].
  std::optional<LaplaceRequest> laplace;
  std::optional<PredictRequest> predict;
  std::optional<McmcOptions> mcmc;
  OutputSettings output;
  std::vector<std::string> notes;  ///< For the user, a sentence each: what was skipped or assumed.

  std::vector<std::filesystem::path> inputs;  ///< The files that it names.
  form::Scope scope;                          ///< The dimension, the fields and `pde.define`.
  /// The parts of the mesh that the file names by conditions.
  std::map<std::string, Selection::Condition> named_regions, named_faces;

  /// From the arguments of an option such as "--at": each is "NAME=EXPR", or "EXPR" for every parameter. The others
  /// keep what they have in `value`. Throws InputError.
  [[nodiscard]] ParameterValue parameter_value(const std::vector<std::string>& arguments, const std::string& option,
                                               ParameterValue value) const;
  [[nodiscard]] ParameterValue prior_mean() const;
  /// In the file's order.
  [[nodiscard]] std::vector<std::string> state_names() const;
  /// Of the H1 space at whose nodes grids and functions are read: that of the states, as far as H1 goes.
  [[nodiscard]] int sampling_order() const;
};

/// A forward solve needs no data, and of the priors only the means. A program may come to either, so it keeps what it
/// is given, and its sensors need no readings.
enum class Purpose : std::uint8_t { inversion, forward_solve, program };

/// Each override is the argument of a `--set`: "table.key=value". These throw InputError, and make no collective call.
TomlValue read_document(const std::filesystem::path& path, const std::vector<std::string>& overrides = {});
ProblemFile read_problem(const TomlValue& document, Purpose purpose = Purpose::inversion);

inline ProblemFile read_problem_file(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
                                     Purpose purpose = Purpose::inversion) {
  return read_problem(read_document(path, overrides), purpose);
}

}  // namespace infem
