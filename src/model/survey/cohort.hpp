#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/survey/sensing.hpp"
#include "model/survey/step_fields.hpp"

namespace infem {

/// A number for each reading.
using Weights = std::vector<double>;

/// Experiments that share their operators, at one parameter. They walk through the steps together, so each solve is one
/// of a block. Nothing is solved before it is needed. Every method that computes is collective, and throws SolveError.
class Cohort {
 public:
  /// What the cohorts of one parameter share.
  struct Common {
    const Survey& survey;
    FieldValues parameters;
    Storage storage;
    std::shared_ptr<SolverCache> solvers;
    double tolerance;
    bool is_trial;
  };
  /// The members' states, then their increments along each direction.
  using Tangents = Trajectory;

  /// `common` must outlive it.
  Cohort(const Common& common, std::vector<int> members) : common_(common), members_(std::move(members)) {}
  Cohort(const Cohort&) = delete;
  Cohort& operator=(const Cohort&) = delete;

  [[nodiscard]] const std::vector<int>& members() const { return members_; }
  /// Of any member, as `Schedule::last_step`.
  [[nodiscard]] int last_step(const Sensing& sensing) const;

  // The states, in cohort.cpp.
  /// The same experiments at another parameter give the first guesses of a steady PDE.
  void start_from(const Cohort& nearby);
  [[nodiscard]] Trajectory& states();
  void add_readings(const Sensing& sensing, std::span<double> readings);
  /// Throws if the steps have grown beyond all bounds.
  void require_finite_end();

  // Their derivatives, in cohort_derivatives.cpp. Each of the `sums` gains loads on the parameters.
  /// The gradient of weightsᵀ readings. It keeps what `add_hessian_actions` needs of it, if it is `for_hessian`.
  void add_gradient(const Sensing& sensing, const Weights& weights, Loads& sum, bool for_hessian);
  /// The same for several, each of which may concern few members.
  void add_gradients(const Sensing& sensing, std::span<const Weights> weights, std::span<Loads> sums, double tolerance);
  /// How the readings move along each direction. The result borrows those, and is of use only if it is `for_hessian`.
  Tangents add_increments(const Sensing& sensing, std::span<const Carriers> directions, std::span<Weights> increments,
                          double tolerance, bool for_hessian);
  /// The Hessian of weightsᵀ readings times each direction, plus the gradient of its `responses`ᵀ readings.
  void add_hessian_actions(const Sensing& sensing, const Weights& weights, std::span<const Carriers> directions,
                           Tangents& tangents, std::span<const Weights> responses, std::span<Loads> sums,
                           double tolerance);

 private:
  /// The adjoints of some members on their way back through the steps.
  struct Columns {
    std::vector<std::size_t> members;
    std::vector<const Weights*> weights;
    std::vector<Loads> loads;

    void add(std::size_t member, const Weights& of_readings);
  };
  using Adjoints = std::shared_ptr<const std::vector<Adjoint>>;

  [[nodiscard]] const Survey& survey() const { return common_.survey; }
  [[nodiscard]] const Pde& pde() const { return common_.survey.pde; }
  [[nodiscard]] std::vector<std::size_t> all_members(std::size_t times = 1) const;
  /// A column for each of the `members`. Either snapshot may be empty.
  [[nodiscard]] StepFields fields_of(std::span<const std::size_t> members, int step, const Snapshot& before,
                                     const Snapshot& after) const;
  /// A column for each direction and member.
  [[nodiscard]] StepFields tangent_fields(std::span<const Carriers> directions, int step, const Snapshot& before,
                                          const Snapshot& after) const;
  [[nodiscard]] std::shared_ptr<const OperatorSolver>& solver_slot(int step) const;
  [[nodiscard]] std::shared_ptr<const OperatorSolver> solver(int step, const FieldValues& at_solution) const;
  [[nodiscard]] Levels after_step(const Levels& before, Vector state) const;
  [[nodiscard]] std::string occasion(int step) const;

  [[nodiscard]] Snapshot start() const;
  [[nodiscard]] Snapshot advance(int step, const Snapshot& before);
  [[nodiscard]] Snapshot advance_tangents(std::span<const Carriers> directions, int step, const Snapshot& before,
                                          double tolerance);

  /// With the sensors' loads at this step.
  [[nodiscard]] StepFields arrive(const Sensing& sensing, Columns& columns, int step, const Snapshot& before,
                                  const Snapshot& after) const;
  /// Leaves the loads on the earlier states and on the parameters.
  Adjoints step_back(Columns& columns, int step, const StepFields& fields, const SolveOptions& options) const;
  [[nodiscard]] std::vector<Adjoint> solve_adjoints(std::span<Loads> loads, int step, const FieldValues& at,
                                                    const SolveOptions& options) const;

  const Common& common_;
  std::vector<int> members_;
  std::optional<Trajectory> states_;
  Snapshot state_guesses_;  // until the first step is taken
  Adjoints adjoint_guesses_;
  std::vector<Adjoints> adjoints_;            // of the gradient at each step, if they are kept
  std::vector<Reactions> initial_reactions_;  // of each member
};

}  // namespace infem
