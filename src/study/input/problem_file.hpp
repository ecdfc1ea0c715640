#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "form/parser.hpp"
#include "inference/laplace.hpp"
#include "inference/map_point.hpp"
#include "model/description.hpp"

namespace infem {

/// A request for readings made from a known parameter, at `ModelDescription::sensors`.
struct SyntheticData {
  std::optional<FieldValue> truth;  ///< If empty: the prior's mean plus its `sample(truth_key)`.
  std::optional<double> noise_std;  ///< If empty: `relative_noise` times the largest noise-free reading in magnitude.
  double relative_noise = 0;
  std::uint64_t truth_key = 0;
  std::uint64_t noise_key = 0;  ///< Reading i, of [sensor][component], gains noise_std * random_normal(noise_key, i).
};

/// The table [laplace]. Its one seed gives each use a stream of its own.
struct LaplaceRequest {
  EigenOptions eigen;
  VarianceFieldOptions variance;
  int samples = 3;               ///< Posterior samples to write.
  std::uint64_t sample_key = 0;  ///< Sample i has the key random_key(sample_key, i).
};

/// The table [output].
struct OutputSettings {
  PointSet probes;
};

/// A problem file and its data as plain, checked values.
struct ProblemFile {
  ModelDescription model;
  std::variant<Readings, SyntheticData> data;
  std::filesystem::path data_file;  ///< Empty for synthetic data.
  std::optional<MapOptions> map;    ///< Also present if the file has only [laplace].
  std::optional<LaplaceRequest> laplace;
  OutputSettings output;
  std::vector<std::string> notes;  ///< For the user, a sentence each: what was skipped or assumed.
  form::Scope scope;               ///< The dimension, the fields and `pde.define`.

  /// A function of the coordinates as a value of the parameter; it may use `pde.define`. Throws InputError, which
  /// starts with `origin` (such as "--at").
  [[nodiscard]] FieldValue parameter_value(std::string_view text, const std::string& origin) const;
};

/// Each override is the argument of a `--set`: "table.key=value". Throws InputError. Makes no MPI call.
ProblemFile read_problem_file(const std::filesystem::path& path, const std::vector<std::string>& overrides = {});

}  // namespace infem
