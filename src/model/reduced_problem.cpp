#include "model/reduced_problem.hpp"

#include <cmath>
#include <optional>
#include <utility>

#include "base/errors.hpp"

namespace infem {
namespace {

struct Data {
  std::shared_ptr<const Discretization> discretization;
  Vector readings;
  double noise_variance;
};

class PdeLinearization final : public Linearization {
 public:
  PdeLinearization(std::shared_ptr<const Data> data, Vector parameter, const PdeLinearization* nearby, bool trial)
      : data_(std::move(data)),
        parameter_(std::move(parameter)),
        trial_(trial),
        forward_(pde().solve(parameter_, nearby != nullptr ? &nearby->state() : nullptr, trial)),
        residual_(data_->discretization->sensors.apply(state())) {
    residual_.add(-1, data_->readings);
    misfit_ = dot(residual_, residual_) / (2 * data_->noise_variance);
    if (!std::isfinite(misfit_)) throw SolveError("the misfit overflowed");
    if (nearby != nullptr) adjoint_ = nearby->adjoint_;
  }

  [[nodiscard]] const Vector& state() const { return forward_.state; }
  [[nodiscard]] const Vector& parameter() const override { return parameter_; }
  [[nodiscard]] double misfit() const override { return misfit_; }

  [[nodiscard]] const Vector& misfit_gradient() const override {
    if (gradient_) return *gradient_;
    adjoint_ = std::make_shared<Vector>(forward_.jacobian->solve(
        sensor_load(residual_), {.transposed = true, .guess = adjoint_.get(), .give_up_early = trial_}));
    return gradient_.emplace(pde().gradient({.state = &state(), .parameter = &parameter_, .adjoint = adjoint_.get()}));
  }

  [[nodiscard]] Vector apply_misfit_hessian(const Vector& direction, HessianKind kind,
                                            double tolerance) const override {
    LagrangianFields at{.state = &state(), .parameter = &parameter_, .direction = &direction};
    Vector state_increment = forward_.jacobian->solve(pde().incremental_state_load(at), {.tolerance = tolerance});
    state_increment.scale(-1);
    Vector load = sensor_load(data_->discretization->sensors.apply(state_increment));
    if (kind == HessianKind::full) {
      static_cast<void>(misfit_gradient());
      at.adjoint = adjoint_.get();
      at.state_increment = &state_increment;
      load.add(-1, pde().incremental_adjoint_load(at));
    }
    const Vector adjoint_increment = forward_.jacobian->solve(load, {.tolerance = tolerance, .transposed = true});
    if (kind == HessianKind::gauss_newton) {
      at.adjoint = &adjoint_increment;
      return pde().gradient(at);
    }
    at.adjoint_increment = &adjoint_increment;
    return pde().hessian_action(at);
  }

 private:
  [[nodiscard]] const Pde& pde() const { return data_->discretization->pde; }

  /// -Bᵀ readings / noise variance. A sensor in a cell on the Dirichlet boundary must not load the fixed entries.
  [[nodiscard]] Vector sensor_load(Vector readings) const {
    readings.scale(-1 / data_->noise_variance);
    Vector load = data_->discretization->sensors.apply_transpose(readings);
    pde().constraints().set_zero(load);
    return load;
  }

  std::shared_ptr<const Data> data_;
  Vector parameter_;
  bool trial_;
  ForwardSolution forward_;
  Vector residual_;
  double misfit_ = 0;
  mutable std::shared_ptr<const Vector> adjoint_;  // a neighbour's, as a guess, until there is a gradient
  mutable std::optional<Vector> gradient_;
};

class ReducedProblem final : public InverseProblem {
 public:
  explicit ReducedProblem(Data data) : data_(std::make_shared<Data>(std::move(data))) {}

  [[nodiscard]] const EllipticPrior& prior() const override { return data_->discretization->prior; }
  [[nodiscard]] std::int64_t data_count() const override { return data_->readings.global_size(); }

  [[nodiscard]] std::shared_ptr<const Linearization> linearize(Vector parameter, const Linearization* nearby,
                                                               bool trial) const override {
    return std::make_shared<PdeLinearization>(data_, std::move(parameter),
                                              dynamic_cast<const PdeLinearization*>(nearby), trial);
  }

  [[nodiscard]] double gradient_norm(const Vector& g) const override {
    return std::sqrt(dot(g, prior().solve_mass(g)));
  }

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace

Discretization::Discretization(const ModelDescription& description, const std::shared_ptr<const Geometry>& geometry,
                               const std::shared_ptr<Device>& solves, Reporter& reporter)
    : pde(description.pde, geometry, {description.solver, solves, "the PDE"}, reporter),
      sensors(pde.state_space(), description.sensors),
      prior(description.prior, geometry, pde.parameter_space(),
            {description.solver == SolverKind::direct ? SolverKind::automatic : description.solver, solves, {}},
            reporter) {}

std::shared_ptr<const InverseProblem> make_reduced_problem(std::shared_ptr<const Discretization> discretization,
                                                           const Readings& readings) {
  Vector values = discretization->sensors.distribute(readings.values);
  return std::make_shared<ReducedProblem>(
      Data{std::move(discretization), std::move(values), readings.noise_std * readings.noise_std});
}

const Vector& state_of(const Linearization& linearization) {
  return dynamic_cast<const PdeLinearization&>(linearization).state();
}

}  // namespace infem
