#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "infem/value.hpp"

// What a run keeps of each stage, to go on from or to read later; see docs/resuming.md.
namespace infem::api {

/// Without `resume` or `overwrite`, a folder that holds an earlier run's results is refused.
struct RunOptions {
  bool resume = false;     ///< Go on with the run in the folder, if there is one.
  bool overwrite = false;  ///< Replace its results; with `resume`, only those that no longer apply.
  bool checkpoints = true;
  /// Between them. By default 60, or 20 times what the last one took to write.
  std::optional<double> checkpoint_seconds{};
};

/// Every array that a run has stored of a stage, such as "map" or "eigenpairs", by name. Parameters are rows, in the
/// order of `Problem`. Throws InputError if the file is missing, damaged or of a newer format. Not collective.
[[nodiscard]] std::map<std::string, Array> read_stored(const std::filesystem::path& folder, const std::string& stage);

}  // namespace infem::api
