#include "model/reduced_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "form/calculus.hpp"
#include "infem/errors.hpp"
#include "model/misfit.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

struct Data {
  std::shared_ptr<const Discretization> discretization;
  Readings readings;

  [[nodiscard]] Misfit misfit() const { return {readings, discretization->misfit.get()}; }
};

class PdeLinearization final : public Linearization {
 public:
  PdeLinearization(std::shared_ptr<const Data> data, Vector parameter, const PointOptions& options)
      : data_(std::move(data)),
        parameter_(std::move(parameter)),
        carriers_(model().parameters.carriers(parameter_)),
        trial_(options.trial),
        tolerance_(model().limited(options.tolerance)) {
    const auto* nearby = dynamic_cast<const PdeLinearization*>(options.nearby);
    carriers_.bind(at_);
    forward_ = pde().solve(
        at_,
        {.tolerance = tolerance_, .guess = nearby != nullptr ? &nearby->state() : nullptr, .give_up_early = trial_});
    states_ = pde().state_space().carriers(forward_.state);
    states_.bind(at_);
    predicted_ = trial_ ? model().sensors.values(at_) : model().observe(at_);
    std::tie(misfit_, multipliers_) = data_->misfit().value_and_gradient(predicted_);
    if (nearby != nullptr) adjoint_ = nearby->adjoint_;
  }

  [[nodiscard]] const Vector& state() const { return forward_.state; }
  [[nodiscard]] const std::vector<double>& predicted() const { return predicted_; }
  [[nodiscard]] const Vector& parameter() const override { return parameter_; }
  [[nodiscard]] double misfit() const override { return misfit_; }

  [[nodiscard]] const Vector& misfit_gradient() const override {
    if (gradient_) return *gradient_;
    Loads loads;
    model().sensors.add_transpose(loads, at_, multipliers_);
    const SolveOptions options{
        .tolerance = tolerance_, .guess = adjoint_ ? &adjoint_->values : nullptr, .give_up_early = trial_};
    adjoint_ = std::make_shared<Adjoint>(std::move(solve_adjoints({&loads, 1}, options).front()));
    pde().add_gradients({&loads, 1}, at_, {adjoint_.get(), 1});
    return gradient_.emplace(model().parameters.take(loads));
  }

  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                            double tolerance) const override {
    return std::move(apply_misfit_hessian_each({&direction, 1}, kind, tolerance).front());
  }

  [[nodiscard]] std::vector<Vector> apply_misfit_hessian_each(std::span<const Vector> directions, HessianKind kind,
                                                              double tolerance) const override {
    if (kind == HessianKind::full) static_cast<void>(misfit_gradient());
    return in_blocks(directions, [&](auto block) { return hessian_actions(block, kind, model().limited(tolerance)); });
  }

  [[nodiscard]] std::vector<Vector> sensitivities(std::int64_t first, std::int64_t count,
                                                  double tolerance) const override {
    const std::vector<double>& values = data_->readings.values;
    std::vector<std::size_t> readings;
    for (std::size_t i = 0; i < values.size() && std::ssize(readings) < count; ++i) {
      if (!std::isnan(values[i]) && first-- <= 0) readings.push_back(i);
    }
    return in_blocks(std::span(readings), [&](auto block) { return gradients_of(block, model().limited(tolerance)); });
  }

 private:
  [[nodiscard]] const Discretization& model() const { return *data_->discretization; }
  [[nodiscard]] const Pde& pde() const { return model().pde; }

  template <class Item, class Compute>
  [[nodiscard]] std::vector<Vector> in_blocks(std::span<Item> items, const Compute& compute) const {
    const std::size_t width_limit = state().layout()->device() == cpu_device() ? pde().solver_plan().block_width() : 1;
    std::vector<Vector> results;
    while (results.size() < items.size()) {
      const std::size_t width = std::min(width_limit, items.size() - results.size());
      std::ranges::move(compute(items.subspan(results.size(), width)), std::back_inserter(results));
    }
    return results;
  }

  [[nodiscard]] std::vector<Vector> hessian_actions(std::span<const Vector> directions, HessianKind kind,
                                                    double tolerance) const {
    const std::size_t count = directions.size();
    const std::vector<Carriers> increments =
        one_by_one(directions, [&](const Vector& v) { return model().parameters.carriers(v); });
    std::vector<FieldValues> ats(count, at_);
    for (std::size_t i = 0; i < count; ++i) increments[i].bind(ats[i], increment_name);
    const std::vector<Vector> state_increments = pde().solve_increments(*forward_.jacobian, ats, tolerance);

    std::vector<Carriers> held;
    std::vector<Loads> loads(count);
    for (std::size_t i = 0; i < count; ++i) {
      held.emplace_back(pde().state_space().carriers(state_increments[i])).bind(ats[i], increment_name);
      model().sensors.add_transpose(loads[i], ats[i],
                                    data_->misfit().apply_hessian(predicted_, model().sensors.increments(ats[i])));
      if (kind == HessianKind::full) model().sensors.add_curvature(loads[i], ats[i], multipliers_);
    }
    if (kind == HessianKind::gauss_newton) return gradients(loads, tolerance);
    pde().add_second_order_loads(loads, ats, *adjoint_);
    pde().add_hessian_actions(loads, ats, *adjoint_, solve_adjoints(loads, {.tolerance = tolerance}));
    return on_parameters(loads);
  }

  [[nodiscard]] std::vector<Vector> gradients_of(std::span<const std::size_t> readings, double tolerance) const {
    const std::vector<double>& noise_std = data_->readings.noise_std;
    std::vector<Loads> loads(readings.size());
    for (std::size_t i = 0; i < readings.size(); ++i) {
      std::vector<double> weights(noise_std.size(), 0.0);
      weights[readings[i]] = 1 / noise_std[readings[i]];
      model().sensors.add_transpose(loads[i], at_, weights);
    }
    return gradients(loads, tolerance);
  }

  /// By the parameters, of what has these derivatives by the state and the parameters.
  [[nodiscard]] std::vector<Vector> gradients(std::span<Loads> loads, double tolerance) const {
    pde().add_gradients(loads, at_, solve_adjoints(loads, {.tolerance = tolerance}));
    return on_parameters(loads);
  }

  [[nodiscard]] std::vector<Vector> on_parameters(std::span<Loads> loads) const {
    std::vector<Vector> parts;
    for (Loads& load : loads) parts.push_back(model().parameters.take(load));
    return parts;
  }

  /// For the state's part of each of the `loads`, which it takes.
  [[nodiscard]] std::vector<Adjoint> solve_adjoints(std::span<Loads> loads, const SolveOptions& options) const {
    std::vector<Vector> on_state;
    for (Loads& load : loads) on_state.push_back(pde().state_space().take(load));
    return pde().solve_adjoints(*forward_.jacobian, at_, std::move(on_state), options);
  }

  std::shared_ptr<const Data> data_;
  Vector parameter_;
  Carriers carriers_;
  bool trial_;
  double tolerance_;
  ForwardSolution forward_;
  Carriers states_;
  FieldValues at_;
  std::vector<double> predicted_;
  std::vector<double> multipliers_;  // the misfit's derivative by each predicted reading
  double misfit_ = 0;
  mutable std::shared_ptr<const Adjoint> adjoint_;  // a neighbour's, as a guess, until there is a gradient
  mutable std::optional<Vector> gradient_;
};

class ReducedProblem final : public InverseProblem {
 public:
  explicit ReducedProblem(Data data) : data_(std::make_shared<Data>(std::move(data))) {}

  [[nodiscard]] const Prior& prior() const override { return *data_->discretization->prior; }
  [[nodiscard]] std::int64_t data_count() const override {
    return std::ranges::count_if(data_->readings.values, [](double value) { return !std::isnan(value); });
  }
  [[nodiscard]] bool is_least_squares() const override { return !data_->discretization->misfit; }
  [[nodiscard]] double data_norm() const override {
    const std::vector<double>&values = data_->readings.values, &noise_std = data_->readings.noise_std;
    double sum = 0;
    for (std::size_t i = 0; i < values.size(); ++i)
      sum += std::isnan(values[i]) ? 0 : std::pow(values[i] / noise_std[i], 2);
    return std::sqrt(sum);
  }

  [[nodiscard]] std::shared_ptr<const Linearization> linearize(Vector parameter,
                                                               const PointOptions& options) const override {
    return std::make_shared<PdeLinearization>(data_, std::move(parameter), options);
  }

  [[nodiscard]] Vector apply_mass(const Vector& v) const override {
    const ParameterSpace& space = data_->discretization->parameters;
    return space.transform(v, [&](std::size_t i, const Vector& part) { return space[i].mass().multiply(part); });
  }
  /// CG's error in gᵀ M⁻¹ g is the square of its tolerance.
  [[nodiscard]] double gradient_norm(const Vector& g) const override {
    return std::sqrt(dot(g, data_->discretization->parameters.solve_mass(g, std::sqrt(full_accuracy))));
  }
  /// Unless the unknowns are one field, they may differ in their units, which only the prior can weigh.
  [[nodiscard]] double stopping_norm(const Vector& g) const override {
    const ParameterSpace& parameters = data_->discretization->parameters;
    const ParameterDescription& first = parameters[0].description();
    const bool is_one_field =
        parameters.size() == 1 && !first.regions && first.prior.kind != PriorDescription::Kind::dense;
    return is_one_field ? gradient_norm(g) : std::sqrt(prior().variance(g));
  }
  [[nodiscard]] Vector solve_mass(const Vector& g) const override {
    return data_->discretization->parameters.solve_mass(g, full_accuracy);
  }

 private:
  std::shared_ptr<const Data> data_;
};

std::shared_ptr<const ParameterSpace> make_parameters(const ModelDescription& description, const ModelMesh& mesh,
                                                      const std::shared_ptr<Device>& solves, Reporter& reporter) {
  const SolverKind kind = description.solver == SolverKind::direct ? SolverKind::automatic : description.solver;
  return std::make_shared<ParameterSpace>(description.parameters, mesh, SolverPlan::Options{kind, solves, {}},
                                          reporter);
}

void warn_of_unused_parameters(const ModelDescription& description, Reporter& reporter) {
  const PdeDescription& pde = description.pde;
  std::vector<form::Expr> all = {pde.residual.expression};
  for (const BoundaryDensity& term : pde.boundary) all.push_back(term.residual.expression);
  for (const PointSources& term : pde.sources) all.push_back(term.residual.expression);
  for (const DirichletCondition& term : pde.dirichlet)
    std::ranges::copy(term.value.components, std::back_inserter(all));
  for (const SensorSet& set : description.sensors) std::ranges::copy(set.observed.components, std::back_inserter(all));
  const std::vector<form::Symbol> used = form::symbols(all);
  for (const ParameterDescription& parameter : description.parameters) {
    if (std::ranges::find(used, parameter.name, &form::Symbol::name) != used.end()) continue;
    reporter.warning(fmt::format("{}: no residual holds the parameter {}, so the data say nothing about it",
                                 pde.residual.origin, parameter.name));
  }
}

}  // namespace

Discretization::Discretization(const ModelDescription& description, std::shared_ptr<const ModelMesh> level,
                               const std::shared_ptr<Device>& solves, Reporter& reporter, const Discretization* twin)
    : mesh(std::move(level)),
      shared_parameters(twin != nullptr ? twin->shared_parameters
                                        : make_parameters(description, *mesh, solves, reporter)),
      parameters(*shared_parameters),
      pde(description.pde, *mesh, parameters, {description.solver, solves, "the PDE"}, reporter),
      sensors(description.sensors, *mesh, parameters, pde.variables(), description.pde.quadrature_degree, reporter),
      prior(twin != nullptr ? twin->prior : make_joint_prior(parameters, reporter)),
      misfit(description.misfit),
      loosest_tolerance(description.solver_tolerance) {
  warn_of_unused_parameters(description, reporter);
}

std::vector<double> Discretization::observe(const FieldValues& at) const {
  std::vector<double> values = sensors.values(at);
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (bad == values.end()) return values;
  throw InputError(
      fmt::format("{}: this is {} at a sensor; look for a division by zero, or the root or logarithm of a number that "
                  "is not positive",
                  sensors.origin(bad - values.begin()), *bad));
}

std::shared_ptr<const InverseProblem> make_reduced_problem(std::shared_ptr<const Discretization> discretization,
                                                           const Readings& readings) {
  return std::make_shared<ReducedProblem>(Data{std::move(discretization), readings});
}

const Vector& state_of(const Linearization& linearization) {
  return dynamic_cast<const PdeLinearization&>(linearization).state();
}

const std::vector<double>& predicted_of(const Linearization& linearization) {
  return dynamic_cast<const PdeLinearization&>(linearization).predicted();
}

}  // namespace infem
