#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "inference/checkpoints.hpp"
#include "inference/map_point.hpp"

// The checkpoints of the search for the MAP point, whatever its method. They hold each iterate as a parameter of the
// problem itself, so a run with other coarse levels can go on from it.
namespace infem {

/// Where a search stands. A level goes by its `state_dofs`, and the problem itself by 0.
struct SearchPosition {
  std::int64_t level = 0;
  Vector parameter{};
  std::vector<NewtonStep> history{};  ///< on that level
  std::vector<CoarseRun> coarse_runs{};
  std::int64_t hessian_level = 0;  ///< where the preconditioner in use was made; 0 without one
  int hessian_pairs = 0;           ///< that were known there
};

class MapJournal {
 public:
  using Optimiser = std::function<MapResult(const MapOptions&)>;
  /// Fills in all but the history, from an iterate on the optimiser's level.
  using Locate = std::function<SearchPosition(const Vector&)>;

  explicit MapJournal(Checkpoints& checkpoints);

  /// Where an earlier run stopped, or null. It is for before the first `follow`.
  [[nodiscard]] const SearchPosition* earlier() const { return earlier_ ? &*earlier_ : nullptr; }
  /// Runs the optimiser and keeps its iterates. If it `goes_on` from `earlier`, it takes over its rows and counts.
  MapResult follow(MapOptions options, bool goes_on, const Locate& locate, const Optimiser& optimiser);
  /// Saves the latest iterate, unless that is done.
  void flush();
  /// With the result of the problem itself.
  void finish(const MapResult& result, const MapOptions& options);

 private:
  void write_position(StateWriter& writer) const;
  void write_latest(StateWriter& writer) const;

  Checkpoints& checkpoints_;
  std::optional<SearchPosition> earlier_, latest_;
  /// The optimiser's memory at `latest_`, which outlives an interrupted step. Empty if it has vectors.
  std::vector<std::pair<std::string, std::vector<double>>> memory_;
  bool is_saved_ = true;
};

/// Whether `saved` holds a MAP point that meets the tolerance of `options`.
[[nodiscard]] bool holds_map_point(const SavedState& saved, const MapOptions& options);
/// Such a point's result, at the cost of its forward solve. `on_step` sees the rows of its search. Collective.
[[nodiscard]] MapResult restore_map_point(const InverseProblem& problem, const SavedState& saved,
                                          const std::function<void(const NewtonStep&)>& on_step);

}  // namespace infem
