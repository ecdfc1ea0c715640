#pragma once

#include <exception>
#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/stopwatch.hpp"
#include "base/traffic.hpp"
#include "infem/stored.hpp"
#include "inference/checkpoints.hpp"
#include "study/output/result_files.hpp"
#include "study/setup.hpp"
#include "study/store/stage_file.hpp"

namespace infem {

/// Carries the error of a checkpoint's file past the handlers that would take it for one of a solve or of a card.
class CheckpointFailure : public std::runtime_error {
 public:
  explicit CheckpointFailure(const std::exception& error)
      : std::runtime_error(error.what()), cause_(std::current_exception()) {}
  [[noreturn]] void throw_cause() const { std::rethrow_exception(cause_); }

 private:
  std::exception_ptr cause_;
};

/// The stored stages in a run's folder: those that it takes over from an earlier run, and its own. The methods that are
/// not const are collective.
class Store {
 public:
  /// Throws InputError unless `options` allow what is in the folder to be taken over or replaced. It changes nothing.
  Store(ResultFiles& files, Setup& setup, const api::RunOptions& options, Communicator ranks);

  /// Removes the earlier results, and the stored stages that are not taken over. It comes before the first write.
  void claim();
  [[nodiscard]] bool is_claimed() const { return is_claimed_; }
  /// Whether the folder held one. True only on the first rank.
  [[nodiscard]] bool has_earlier_run() const { return has_earlier_run_; }
  /// Whether this run has read or saved a state.
  [[nodiscard]] bool has_progress() const { return !used_.empty(); }

  /// See `Run::compute_with_checkpoints`. Saving throws CheckpointFailure.
  void with_checkpoints(const std::string& stage, const std::string& settings,
                        const std::function<void(Checkpoints&)>& work);
  [[nodiscard]] StageStart start_of(const std::string& stage) const;

  /// What saving has taken since the last call.
  struct Cost {
    double seconds = 0;
    Traffic traffic{};
  };
  Cost take_cost() { return std::exchange(cost_, {}); }

 private:
  class OfStage;
  void examine_folder();
  /// Throws InputError with the reason if the file cannot be taken over.
  [[nodiscard]] StageFile examine(const std::filesystem::path& path) const;
  [[nodiscard]] std::string basis_of(const std::string& stage) const;

  ResultFiles& files_;
  Setup& setup_;
  api::RunOptions options_;
  Communicator ranks_;
  bool is_claimed_ = false;
  std::set<std::string> used_, saved_;
  std::set<std::string> read_;  // before any save
  Stopwatch since_saved_;
  double last_save_seconds_ = 0;
  Cost cost_;

  // On the first rank.
  bool has_earlier_run_ = false;
  Fingerprint fingerprint_;
  std::map<std::string, StageFile> stages_;
  std::vector<std::filesystem::path> unwanted_;
};

}  // namespace infem
