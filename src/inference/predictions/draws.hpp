#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/reporter.hpp"
#include "infem/answers.hpp"
#include "inference/checkpoints.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// Numbers that cost a forward solve at each parameter.
struct SampledFunction {
  std::size_t outputs = 1;
  int block_width = 1;  ///< It is cheapest in multiples of this.
  /// [parameter][output] on every rank, and NaN where the solve fails. Collective.
  std::function<std::vector<double>(std::span<const Vector>)> evaluate;
};

/// Evaluates functions at draws from Gaussians, and keeps what each named series has found in checkpoints. Draws are
/// cheap beside solves, so a later run makes them again. Every method is collective.
class DrawnSeries {
 public:
  struct Request {
    std::string name;  ///< also that of the task in the progress
    int count = 0;
    std::uint64_t key = 0;  ///< Draw i has the key random_key(key, i).
    /// Sees all the draws, in their order and without the Gaussian's mean.
    std::function<void(std::span<const Vector>)> on_draws;
  };

  /// Takes what `checkpoints` have saved under these names. It borrows them and `reporter`.
  DrawnSeries(const std::vector<std::string>& names, Checkpoints& checkpoints, Reporter& reporter);

  /// [draw][output]
  [[nodiscard]] std::vector<double> evaluate(const Prior& gaussian, const SampledFunction& function,
                                             const Request& request);
  /// Other numbers that are to be kept under one of the names; empty until they are set.
  [[nodiscard]] std::vector<double>& kept(const std::string& name) { return values_[name]; }
  void save();
  /// For other long work, so that the run can be stopped there.
  void save_if_due();

 private:
  std::map<std::string, std::vector<double>> values_;
  Checkpoints& checkpoints_;
  Reporter& reporter_;
};

/// With its standard error.
[[nodiscard]] Estimate sample_mean(std::span<const double> samples);

}  // namespace infem
