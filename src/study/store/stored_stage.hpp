#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "study/setup.hpp"
#include "study/store/state_io.hpp"

// What a run has stored, for a program. These throw InputError, and change nothing in the folder.
namespace infem {

/// A finished stage of the problem of `setup`, whatever hardware computed it. Collective.
class StoredStage {
 public:
  /// With a `basis`, the stage must have been computed from that.
  StoredStage(const Setup& setup, const std::filesystem::path& folder, const std::string& stage,
              const StoredStage* basis = nullptr);
  StoredStage(const StoredStage&) = delete;
  StoredStage& operator=(const StoredStage&) = delete;

  [[nodiscard]] const SavedState& state() const { return *state_; }

 private:
  StageFile file_;  // on the first rank
  StoredOrder order_;
  std::unique_ptr<SavedState> state_;
};

/// Needs no problem, and makes no MPI call.
[[nodiscard]] std::map<std::string, Array> stored_arrays(const std::filesystem::path& folder, const std::string& stage);

}  // namespace infem
