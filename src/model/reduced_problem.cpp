#include "model/reduced_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/errors.hpp"
#include "form/calculus.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

struct Data {
  std::shared_ptr<const Discretization> discretization;
  Readings readings;

  /// Divides by the noise's variance, and drops what stands for a missing reading.
  [[nodiscard]] std::vector<double> weighted(std::vector<double> values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = std::isnan(readings.values[i]) ? 0 : values[i] / (readings.noise_std[i] * readings.noise_std[i]);
    }
    return values;
  }
};

class PdeLinearization final : public Linearization {
 public:
  PdeLinearization(std::shared_ptr<const Data> data, Vector parameter, const PdeLinearization* nearby, bool trial)
      : data_(std::move(data)),
        parameter_(std::move(parameter)),
        carriers_(model().parameters.carriers(parameter_)),
        trial_(trial) {
    carriers_.bind(at_);
    forward_ = pde().solve(at_, nearby != nullptr ? &nearby->state() : nullptr, trial);
    at_[pde().variables().state] = &forward_.state;
    std::vector<double> residuals = trial ? model().sensors.values(at_) : model().observe(at_);
    std::ranges::transform(residuals, data_->readings.values, residuals.begin(), std::minus());
    multipliers_ = data_->weighted(residuals);
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      if (multipliers_[i] != 0) misfit_ += multipliers_[i] * residuals[i] / 2;
    }
    if (!std::isfinite(misfit_)) throw SolveError("the misfit overflowed");
    if (nearby != nullptr) adjoint_ = nearby->adjoint_;
  }

  [[nodiscard]] const Vector& state() const { return forward_.state; }
  [[nodiscard]] const Vector& parameter() const override { return parameter_; }
  [[nodiscard]] double misfit() const override { return misfit_; }

  [[nodiscard]] const Vector& misfit_gradient() const override {
    if (gradient_) return *gradient_;
    Loads loads;
    model().sensors.add_transpose(loads, at_, multipliers_);
    adjoint_ = std::make_shared<Adjoint>(
        solve_adjoint(loads, {.guess = adjoint_ ? &adjoint_->values : nullptr, .give_up_early = trial_}));
    pde().add_gradient(loads, at_, *adjoint_);
    return gradient_.emplace(model().parameters.take(loads));
  }

  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                            double tolerance) const override {
    if (kind == HessianKind::full) static_cast<void>(misfit_gradient());
    const Carriers increments = model().parameters.carriers(direction);
    FieldValues at = at_;
    increments.bind(at, true);
    const Vector state_increment = pde().solve_increment(*forward_.jacobian, at, tolerance);
    at[increment_name(pde().variables().state)] = &state_increment;

    Loads loads;
    model().sensors.add_transpose(loads, at, data_->weighted(model().sensors.increments(at)));
    if (kind == HessianKind::gauss_newton) {
      pde().add_gradient(loads, at, solve_adjoint(loads, {.tolerance = tolerance}));
    } else {
      model().sensors.add_curvature(loads, at, multipliers_);
      pde().add_second_order_load(loads, at, *adjoint_);
      pde().add_hessian_action(loads, at, *adjoint_, solve_adjoint(loads, {.tolerance = tolerance}));
    }
    return model().parameters.take(loads);
  }

  [[nodiscard]] std::vector<Vector> sensitivities(std::int64_t first, std::int64_t count,
                                                  double tolerance) const override {
    const auto& [values, noise_std] = data_->readings;
    std::vector<Vector> gradients;
    for (std::size_t i = 0; i < values.size() && std::ssize(gradients) < count; ++i) {
      if (std::isnan(values[i]) || first-- > 0) continue;
      std::vector<double> weights(values.size(), 0.0);
      weights[i] = 1 / noise_std[i];
      Loads loads;
      model().sensors.add_transpose(loads, at_, weights);
      pde().add_gradient(loads, at_, solve_adjoint(loads, {.tolerance = tolerance}));
      gradients.push_back(model().parameters.take(loads));
    }
    return gradients;
  }

 private:
  [[nodiscard]] const Discretization& model() const { return *data_->discretization; }
  [[nodiscard]] const Pde& pde() const { return model().pde; }

  /// For the state's part of `loads`, which it takes.
  [[nodiscard]] Adjoint solve_adjoint(Loads& loads, const SolveOptions& options) const {
    return pde().solve_adjoint(*forward_.jacobian, at_, loads.take(pde().variables().state, state().layout()), options);
  }

  std::shared_ptr<const Data> data_;
  Vector parameter_;
  Carriers carriers_;
  bool trial_;
  ForwardSolution forward_;
  FieldValues at_;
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

  [[nodiscard]] std::shared_ptr<const Linearization> linearize(Vector parameter, const Linearization* nearby,
                                                               bool trial) const override {
    return std::make_shared<PdeLinearization>(data_, std::move(parameter),
                                              dynamic_cast<const PdeLinearization*>(nearby), trial);
  }

  [[nodiscard]] Vector apply_mass(const Vector& v) const override {
    const ParameterSpace& space = data_->discretization->parameters;
    return space.transform(v, [&](std::size_t i, const Vector& part) { return space[i].mass().multiply(part); });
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
    return data_->discretization->parameters.solve_mass(g);
  }

 private:
  std::shared_ptr<const Data> data_;
};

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
                               const std::shared_ptr<Device>& solves, Reporter& reporter)
    : mesh(std::move(level)),
      parameters(description.parameters, *mesh,
                 {description.solver == SolverKind::direct ? SolverKind::automatic : description.solver, solves, {}},
                 reporter),
      pde(description.pde, *mesh, parameters, {description.solver, solves, "the PDE"}, reporter),
      sensors(description.sensors, *mesh, parameters, pde.variables(), description.pde.quadrature_degree, reporter),
      prior(make_joint_prior(parameters, reporter)) {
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

}  // namespace infem
