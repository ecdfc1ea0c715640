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

  /// Like the model's. If `point` is from `share`, it deals the directions.
  [[nodiscard]] static std::vector<std::vector<double>> predicted_increments(const Linearization& point,
                                                                             std::span<const Vector> directions,
                                                                             double tolerance);

  [[nodiscard]] int count() const;
  /// A parameter as this rank's copy takes it.
  [[nodiscard]] Vector copy_to_each(const Vector& parameter) const;
  /// Deals the parameters to the groups, and gives every rank the numbers that `evaluate` finds there, in order.
  [[nodiscard]] std::vector<double> evaluate_apart(
      std::span<const Vector> parameters,
      const std::function<std::vector<double>(std::span<const Vector>)>& evaluate) const;

  struct Parts;

 private:
  std::shared_ptr<const Parts> parts_;
};

}  // namespace infem
