#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/reporter.hpp"
#include "device/placement.hpp"
#include "model/description.hpp"
#include "model/inverse_problem.hpp"
#include "model/numbering.hpp"
#include "model/plots.hpp"
#include "model/probes.hpp"

namespace infem {

class SurveySolution;
struct Discretization;

/// A PDE, its parameters with their priors, and its sensors on a mesh. Copies share it. A `parameter` is one vector
/// with the unknowns of all of them. Every method that computes is collective.
class PdeModel {
 public:
  /// Throws InputError for a sensor outside the mesh, an unknown or empty boundary, a residual that is not linear in
  /// the test function, and a value that is not finite. `reporter` must outlive the model and all that it returns.
  PdeModel(const ModelDescription& description, const Communicator& communicator, const Placement& placement,
           Reporter& reporter);

  /// The same model on other ranks, with the same devices.
  [[nodiscard]] PdeModel copy_on(const Communicator& communicator, Reporter& reporter) const;

  /// With other sensors, and another misfit or null. It shares all else, its solvers and their counts too.
  [[nodiscard]] PdeModel with_sensors(std::vector<SensorSet> sets, std::shared_ptr<const TracedMisfit> misfit) const;
  [[nodiscard]] const ModelDescription& description() const { return *description_; }

  // Without the multipliers of means, which the vector of a state has at its end.
  [[nodiscard]] std::int64_t state_dofs() const;
  [[nodiscard]] std::vector<std::int64_t> dofs_of_states() const;
  /// Of each parameter.
  [[nodiscard]] std::vector<std::int64_t> parameter_dofs() const;
  [[nodiscard]] bool is_linear() const;
  [[nodiscard]] bool is_symmetric() const;
  /// How many snapshots of each experiment are kept, unless all its steps are.
  [[nodiscard]] std::optional<int> checkpoint_count() const;
  /// Experiments that share an operator count once.
  [[nodiscard]] int operator_count() const;
  /// The solver in use, in words.
  [[nodiscard]] std::string solver_description() const;
  /// Where the PDE's solves really run: "cpu", "cuda" or "opencl".
  [[nodiscard]] std::string solves_backend() const;
  /// Right-hand sides solved so far with the PDE's operator, and the Krylov iterations that they took.
  [[nodiscard]] std::int64_t fine_solves() const;
  [[nodiscard]] std::int64_t krylov_iterations() const;

  [[nodiscard]] const Prior& prior() const;
  /// For each owned unknown of a parameter, a key of its own that does not depend on the ranks.
  [[nodiscard]] std::vector<std::uint64_t> parameter_keys() const;
  /// Users see the parameters one after the other, each [component][node], and the state likewise.
  [[nodiscard]] Numbering parameter_numbering() const;
  [[nodiscard]] Numbering state_numbering() const;
  /// Of all nodes of the state or of a parameter without regions, in that order, on every rank.
  [[nodiscard]] std::vector<Point> node_coordinates(const std::string& field) const;
  /// Throws InputError where the value is not finite.
  [[nodiscard]] Vector interpolate_parameter(const ParameterValue& value) const;
  /// The parameters for which `is_taken` from `taken`, and the others from `rest`.
  [[nodiscard]] Vector mix_parameters(const Vector& taken, const Vector& rest, const std::vector<bool>& is_taken) const;
  /// Of each parameter.
  [[nodiscard]] std::vector<double> parameter_l2_norms(const Vector& parameter) const;
  /// See `make_probes`.
  [[nodiscard]] std::vector<Probe> parameter_probes(const PointSet& points) const;

  /// Whether later solves recompute the PDE's coefficients in the kernel instead of storing them, to fit a budget.
  void recompute_coefficients(bool recompute) const;
  /// Whether later trial points get no Hessian action, as in a Markov chain. It may change the choice of solver.
  void expect_passing_points(bool expects) const;
  /// All experiments, of which model/survey/solution.hpp solves those that are asked for. Unless it `keeps_steps`, it
  /// keeps only their ends. Solves throw SolveError, or InputError if nothing fixes the level of the state.
  [[nodiscard]] std::shared_ptr<const SurveySolution> solution(const Vector& parameter, bool keeps_steps = true) const;
  /// What the sensors read, on every rank. Throws InputError if that is not finite.
  [[nodiscard]] std::vector<double> observe(const SurveySolution& solution) const;
  /// The same, after a solve of its own.
  [[nodiscard]] std::vector<double> predict(const Vector& parameter) const;
  /// At the end of the first experiment.
  [[nodiscard]] Vector solve_state(const Vector& parameter) const;

  [[nodiscard]] std::shared_ptr<const InverseProblem> inverse_problem(const Readings& readings) const;
  /// Builds the cheaper versions of that problem that are worth having and can be built.
  [[nodiscard]] std::vector<CoarseLevel> coarse_levels(const Readings& readings) const;
  /// The finest of those however small it is, or none.
  [[nodiscard]] std::vector<CoarseLevel> next_coarser_level(const Readings& readings) const;
  /// Of a linearization of an `inverse_problem`.
  [[nodiscard]] static const SurveySolution& solution_at(const Linearization& linearization);
  /// At the end of the first experiment.
  [[nodiscard]] static const Vector& state_at(const Linearization& linearization);
  /// What the sensors read there, on every rank.
  [[nodiscard]] static const std::vector<double>& predicted_at(const Linearization& linearization);
  /// How that moves along each direction, [direction][reading].
  [[nodiscard]] static std::vector<std::vector<double>> predicted_increments(const Linearization& linearization,
                                                                             std::span<const Vector> directions,
                                                                             double tolerance);
  /// What this model's sensors read, finite or not, at a linearization of one that has others. It solves only for the
  /// states that are not held there.
  [[nodiscard]] std::vector<double> predicted_from(const Linearization& linearization) const;

  /// Throws InputError now if an expression could not be plotted later.
  void prepare_output(const FieldValue& value) const;
  [[nodiscard]] Plotter plotter(const std::vector<Point>& grid) const;
  /// The parameters, and the state unless that is null, by name and as their carriers.
  [[nodiscard]] HostFields to_host(const Vector& parameter, const Vector* state) const;
  /// Adds the time and the constants of a step. Without them, expressions see the end of the first experiment.
  void add_occasion(HostFields& fields, int experiment, int step) const;

 private:
  friend class ModelGroups;

  std::shared_ptr<const ModelDescription> description_;
  Placement placement_;
  Reporter* reporter_;
  std::shared_ptr<const Discretization> parts_;
};

}  // namespace infem
