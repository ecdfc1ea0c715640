#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "inference/sampling/sampler.hpp"
#include "model/quantities/quantities.hpp"
#include "study/input/problem_file.hpp"

namespace infem {

/// What chains are asked to do. It borrows the file and the readings.
struct ChainTask {
  const ProblemFile& file;
  const Readings& readings;
  McmcOptions options;
};

/// One model, and the chains that take turns on it. Their rows have the sampler's own columns, the probes, the
/// predictions, and with `keep_parameter` the unknowns. Every method is collective over the model's ranks.
class ChainWorker {
 public:
  /// The model and the `approximation` must be of the CPU device that is in force now, which later calls restore.
  /// Throws InputError if delayed acceptance finds no coarser level.
  ChainWorker(const ChainTask& task, PdeModel model, Approximation approximation);
  ChainWorker(const ChainWorker&) = delete;
  ChainWorker& operator=(const ChainWorker&) = delete;
  ~ChainWorker() { model_.expect_passing_points(false); }

  [[nodiscard]] const PdeModel& model() const { return model_; }
  [[nodiscard]] const std::vector<Sampler::Chain>& chains() const { return chains_; }

  /// From its start, unless there is a `state`.
  void add_chain(int number, std::int64_t steps, std::optional<ChainState> state);
  /// Returns the new rows, [chain][sample][column]. Any one thread may call it.
  [[nodiscard]] std::vector<double> advance(std::int64_t until);

 private:
  [[nodiscard]] std::vector<double> observe(const Linearization& point) const;

  std::shared_ptr<Device> cpu_;
  PdeModel model_;
  std::shared_ptr<const InverseProblem> problem_;
  std::vector<Vector> probes_;
  std::optional<Quantities> quantities_;
  std::optional<Numbering> numbering_;
  std::optional<Sampler> sampler_;
  std::vector<Sampler::Chain> chains_;
};

}  // namespace infem
