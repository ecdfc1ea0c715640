#pragma once

#include <memory>

#include "model/pde_model.hpp"

namespace infem {

/// A copy of a model for each group of its ranks. What it returns acts like the model's own prior, problem and
/// linearization, on the same vectors, but deals the members of a block to the groups. Every method that computes is
/// collective over all ranks.
class ModelGroups {
 public:
  /// `count` must divide the model's ranks. `reporter` must outlive this and all that it returns.
  ModelGroups(const PdeModel& model, int count, Reporter& reporter);

  /// This rank's copy.
  [[nodiscard]] const PdeModel& copy() const;
  /// A count of each group's copy, summed over the groups.
  [[nodiscard]] std::int64_t total(std::int64_t (PdeModel::*count)() const) const;

  [[nodiscard]] const Prior& prior() const;
  [[nodiscard]] std::shared_ptr<const InverseProblem> inverse_problem(const Readings& readings) const;
  /// `point` is of the model's own problem with these readings. Each group solves the forward problem there again, when
  /// the first block comes.
  [[nodiscard]] std::shared_ptr<const Linearization> share(std::shared_ptr<const Linearization> point,
                                                           const Readings& readings) const;

  /// Whether there is an experiment for each group.
  [[nodiscard]] bool divides_experiments() const;
  /// In place of blocks, it deals the experiments to the groups. Its linearizations are of the model's own kind.
  [[nodiscard]] std::shared_ptr<const InverseProblem> problem_by_experiments(const Readings& readings) const;

  struct Parts;

 private:
  std::shared_ptr<const Parts> parts_;
};

}  // namespace infem
