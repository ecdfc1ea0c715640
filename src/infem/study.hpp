#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "infem/definition.hpp"
#include "infem/hardware.hpp"
#include "infem/stored.hpp"

// The commands of the program; see docs/command-line.md. Those that take Hardware are collective.
namespace infem::api {

struct Report {
  std::string text;     ///< for people
  std::string json;     ///< for programs: one object
  std::string failure;  ///< what a check has found wrong; empty if it passed
};

/// Runs every stage that the definition has a table for, and writes to `folder` after each. `json` is summary.json.
/// An optimiser that stops short is a SolveError, thrown once its best iterate is written. Within an `Interruptible`,
/// Ctrl-C and SIGTERM leave a checkpoint.
Report run(const Definition& definition, const std::filesystem::path& folder, const Hardware& hardware = {},
           const std::shared_ptr<Log>& log = {}, const RunOptions& options = {});

/// Writes the state and what the sensors read. Each of `at` is like the argument of `--at`.
Report forward(const Definition& definition, const std::vector<std::string>& at, const std::filesystem::path& folder,
               const Hardware& hardware = {}, const std::shared_ptr<Log>& log = {}, bool overwrite = false);

/// What `run` would choose and need. It fails the check if that does not fit.
[[nodiscard]] Report plan(const Definition& definition, const Hardware& hardware = {},
                          const std::shared_ptr<Log>& log = {});

[[nodiscard]] Report verify(const Definition& definition, const std::vector<std::string>& at,
                            const std::vector<std::string>& direction, const Hardware& hardware = {},
                            const std::shared_ptr<Log>& log = {});

[[nodiscard]] Report describe_mesh(const std::string& file, const std::vector<std::string>& markers = {},
                                   const std::shared_ptr<Log>& log = {});

/// What this build can run on, and why not where it cannot. With `check`, every kernel runs against the CPU's.
[[nodiscard]] Report devices(bool check = false, const std::shared_ptr<Log>& log = {});

[[nodiscard]] std::string_view version();

}  // namespace infem::api
