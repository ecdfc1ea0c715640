#pragma once

#include <memory>

#include "model/discretization.hpp"
#include "model/survey/solution.hpp"

namespace infem {

/// How groups of ranks share the experiments. Each solves its own in a copy of the discretization. In this base class
/// there is one group, which needs no copy. Every method that moves numbers is collective over all ranks.
class Division {
 public:
  virtual ~Division() = default;
  /// This group's, or null.
  [[nodiscard]] virtual std::shared_ptr<const Discretization> copy() const { return nullptr; }
  /// Leaves those that are this group's.
  virtual void keep_own(std::vector<bool>& /*experiments*/) const {}
  /// A SolveError of one group is thrown on all ranks.
  virtual void work_apart(const std::function<void()>& work) const { work(); }
  /// Each group's copy of a parameter.
  [[nodiscard]] virtual Vector hand_out(const Vector& parameter) const { return parameter; }
  // Over the groups.
  [[nodiscard]] virtual Vector sum(Vector of_group) const { return of_group; }
  virtual void sum_in_place(std::vector<double>& /*readings*/) const {}
};

/// The misfit as a function of the parameters alone, differentiated by adjoints.
std::shared_ptr<const InverseProblem> make_reduced_problem(
    std::shared_ptr<const Discretization> discretization, const Readings& readings,
    std::shared_ptr<const Division> division = std::make_shared<Division>());

// Of a linearization of such a problem.
/// On all ranks. If groups have solved it, it is solved again when it is first used.
const SurveySolution& solution_of(const Linearization& linearization);
const std::vector<double>& predicted_of(const Linearization& linearization);
std::vector<std::vector<double>> predicted_increments_of(const Linearization& linearization,
                                                         std::span<const Vector> directions, double tolerance);

}  // namespace infem
