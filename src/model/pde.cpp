#include "model/pde.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/errors.hpp"
#include "form/calculus.hpp"
#include "form/structure.hpp"
#include "model/free_level.hpp"

namespace infem {

using form::Expr;

constexpr const char* guess_advice =
    ". The PDE is nonlinear, so the cause may be where Newton's method starts; pde.initial_guess sets that";

Pde::Names::Names(const PdeDescription& description)
    : state(description.state.name),
      parameter(description.parameter.name),
      adjoint("adjoint(" + state + ")"),
      state_increment("increment(" + state + ")"),
      direction("increment(" + parameter + ")"),
      adjoint_increment("increment(" + adjoint + ")"),
      state_test(form::test_name(state)),
      parameter_test(form::test_name(parameter)) {}

/// The user's integrals, and what is derived from them.
struct Pde::Derivatives {
  Names names;
  FormSpaces spaces;
  std::vector<Integral> residual;

  Derivatives(const PdeDescription& description, const std::shared_ptr<const Geometry>& geometry)
      : names(description), spaces{geometry, {}} {
    const auto make = [&](const FieldDescription& field) {
      return std::make_shared<FieldSpace>(make_space(geometry->mesh(), field.order, field.components),
                                          geometry->device());
    };
    const auto state = make(description.state);
    const auto parameter = make(description.parameter);
    for (const auto& name :
         {names.state, names.adjoint, names.state_increment, names.adjoint_increment, names.state_test}) {
      spaces.fields[name] = state;
    }
    for (const auto& name : {names.parameter, names.direction, names.parameter_test}) spaces.fields[name] = parameter;

    const Mesh& mesh = *geometry->mesh();
    add(description.residual, geometry->cells(), description.quadrature_degree);
    for (const BoundaryDensity& term : description.boundary) {
      add(term.residual, face_domain(mesh, select_faces(mesh, term.faces)), description.quadrature_degree);
    }
    if (!form::depends_on_field(description.residual.expression, names.state)) {
      throw InputError(fmt::format("{}: the residual does not hold the state {}, so it cannot determine it",
                                   description.residual.origin, names.state));
    }
  }

  void add(const Density& density, Domain domain, int degree) {
    if (!form::is_linear_in(density.expression, names.state_test)) {
      throw InputError(fmt::format("{}: the residual must be linear in {}; every term needs it as a factor, once",
                                   density.origin, names.state_test));
    }
    if (form::depends_on_field(density.expression, names.parameter_test)) {
      throw InputError(
          fmt::format("{}: only the state has a test function; {} is a parameter", density.origin, names.parameter));
    }
    residual.push_back({density.expression, std::move(domain), degree});
  }

  template <class Derive>
  [[nodiscard]] std::vector<Integral> each(const Derive& derive) const {
    std::vector<Integral> integrals = residual;
    for (Integral& integral : integrals) integral.density = derive(integral.density);
    return integrals;
  }

  [[nodiscard]] Expr lagrangian(const Expr& density, const std::string& adjoint) const {
    return form::rename_field(density, names.state_test, adjoint);
  }

  /// The derivative of L along the increments of the state and the parameter.
  [[nodiscard]] Expr along_increments(const Expr& density) const {
    const Expr whole = lagrangian(density, names.adjoint);
    return form::directional_derivative(whole, names.state, names.state_increment) +
           form::directional_derivative(whole, names.parameter, names.direction);
  }

  template <class Derive>
  [[nodiscard]] LinearForm derivative_by(const std::string& field, const Derive& derive) const {
    const std::string test = form::test_name(field);
    return {each([&](const Expr& density) { return form::directional_derivative(derive(density), field, test); }),
            spaces, test};
  }

  [[nodiscard]] std::vector<Integral> residual_along(const std::string& field, const std::string& direction) const {
    return each([&](const Expr& density) { return form::directional_derivative(density, field, direction); });
  }
};

/// The Jacobian or its transpose with nothing stored at the points. It must not outlive the PDE.
class Pde::JacobianProduct final : public Operator {
 public:
  JacobianProduct(const Pde& pde, const LinearForm& form, const LagrangianFields& at)
      : pde_(pde), form_(form), state_(pde.linear_ ? Vector() : *at.state), parameter_(*at.parameter) {}

  void apply(const Vector& x, Vector& y) const override {
    form_.evaluate(pde_.bind({.state = &state_, .parameter = &parameter_, .state_increment = &x}), y);
    pde_.constraints().set_zero(y);
  }

 private:
  const Pde& pde_;
  const LinearForm& form_;
  Vector state_, parameter_;
};

Pde::Pde(const PdeDescription& description, const std::shared_ptr<const Geometry>& geometry,
         const SolverPlan::Options& solver, Reporter& reporter)
    : Pde(description, Derivatives(description, geometry), solver, reporter) {}

Pde::Pde(const PdeDescription& description, const Derivatives& derivatives, const SolverPlan::Options& solver,
         Reporter& reporter)
    : names_(derivatives.names),
      origin_(description.residual.origin),
      spaces_(derivatives.spaces),
      dirichlet_(apply_conditions(*state_space(), description.dirichlet, description.initial_guess)),
      linear_(std::ranges::all_of(
          derivatives.residual, [&](const Integral& term) { return form::is_affine_in(term.density, names_.state); })),
      residual_(derivatives.residual, spaces_, names_.state_test),
      gradient_(derivatives.derivative_by(
          names_.parameter, [&](const Expr& term) { return derivatives.lagrangian(term, names_.adjoint); })),
      incremental_state_load_(derivatives.residual_along(names_.parameter, names_.direction), spaces_,
                              names_.state_test),
      incremental_adjoint_load_(derivatives.derivative_by(
          names_.state, [&](const Expr& term) { return derivatives.along_increments(term); })),
      hessian_action_(derivatives.derivative_by(names_.parameter,
                                                [&](const Expr& term) {
                                                  return derivatives.along_increments(term) +
                                                         derivatives.lagrangian(term, names_.adjoint_increment);
                                                })),
      jacobian_product_(derivatives.residual_along(names_.state, names_.state_increment), spaces_, names_.state_test),
      transposed_product_(derivatives.derivative_by(
          names_.state, [&](const Expr& term) { return derivatives.lagrangian(term, names_.state_increment); })),
      jacobian_(derivatives.residual_along(names_.state, names_.state_increment), spaces_, names_.state_increment,
                names_.state_test, dirichlet_.constraints),
      solver_plan_(std::make_shared<SolverPlan>(jacobian_.pattern(), solver, reporter)) {
  if (std::ranges::none_of(derivatives.residual, [&](const Integral& term) {
        return form::depends_on_field(term.density, names_.parameter);
      })) {
    reporter.warning(fmt::format("{}: no residual holds the parameter {}, so the data say nothing about it", origin_,
                                 names_.parameter));
  }
}

const std::shared_ptr<const FieldSpace>& Pde::state_space() const { return spaces_.fields.at(names_.state); }
const std::shared_ptr<const FieldSpace>& Pde::parameter_space() const { return spaces_.fields.at(names_.parameter); }

FieldValues Pde::bind(const LagrangianFields& at) const {
  return {{names_.state, at.state},         {names_.parameter, at.parameter},
          {names_.adjoint, at.adjoint},     {names_.state_increment, at.state_increment},
          {names_.direction, at.direction}, {names_.adjoint_increment, at.adjoint_increment}};
}

Vector Pde::state_load(const LinearForm& form, const LagrangianFields& at) const {
  Vector load = form.evaluate(bind(at));
  constraints().set_zero(load);
  return load;
}

Vector Pde::gradient(const LagrangianFields& at) const { return gradient_.evaluate(bind(at)); }
Vector Pde::incremental_state_load(const LagrangianFields& at) const { return state_load(incremental_state_load_, at); }
Vector Pde::incremental_adjoint_load(const LagrangianFields& at) const {
  return state_load(incremental_adjoint_load_, at);
}
Vector Pde::hessian_action(const LagrangianFields& at) const { return hessian_action_.evaluate(bind(at)); }

std::shared_ptr<const LinearSolver> Pde::linearize(const LagrangianFields& at, const Vector& residual) const {
  StoredOperator jacobian = jacobian_.at(bind(at));
  if (!checked_) {
    if (!std::isfinite(largest_magnitude(residual) + jacobian.largest_coefficient())) {
      throw InputError(fmt::format(
          "{}: the residual or its derivative is not finite at the first parameter and the first guess of {}; look for "
          "a division by zero, an overflow, or the root or logarithm of a number that is not positive{}",
          origin_, names_.state, linear_ ? "" : guess_advice));
    }
    if (has_free_level(jacobian)) {
      throw InputError(fmt::format(
          "{}: nothing fixes the level of {}: the PDE has only flux conditions{}, so its solution is not unique; add a "
          "[[pde.dirichlet]] condition, or a term in {} itself on a boundary or in the cells{}",
          origin_, names_.state, state_space()->mesh().body_count > 1 ? " on one of the mesh's separate bodies" : "",
          names_.state, linear_ ? "" : guess_advice));
    }
    checked_ = true;
  }
  if (!recompute_ || solver_plan_->is_direct() || solver_plan_->device() != state_space()->device()) {
    return std::make_shared<LinearSolver>(solver_plan_, std::move(jacobian));
  }
  return std::make_shared<LinearSolver>(
      solver_plan_, std::move(jacobian), std::make_shared<JacobianProduct>(*this, jacobian_product_, at),
      is_symmetric() ? nullptr : std::make_shared<JacobianProduct>(*this, transposed_product_, at));
}

ForwardSolution Pde::solve(const Vector& parameter, const Vector* guess, bool give_up_early) const {
  try {
    return linear_ ? solve_linear(parameter, guess, give_up_early) : solve_nonlinear(parameter, guess, give_up_early);
  } catch (const SolveError& error) {
    if (guess != nullptr) throw;
    throw SolveError(
        fmt::format("{}: {}. Check that no coefficient vanishes or changes sign at the first {}, which in a run is the "
                    "prior's mean; a coefficient exp({}) never does{}",
                    origin_, error.what(), names_.parameter, names_.parameter, linear_ ? "" : guess_advice));
  }
}

ForwardSolution Pde::solve_linear(const Vector& parameter, const Vector* guess, bool give_up_early) const {
  const LagrangianFields at{.state = &dirichlet_.values, .parameter = &parameter};
  const Vector residual = state_load(residual_, at);
  ForwardSolution solution{{}, linearize(at, residual)};
  Vector free_part;
  if (guess != nullptr) {
    free_part = dirichlet_.values;
    free_part.add(-1, *guess);
  }
  solution.state = solution.jacobian->solve(
      residual, {.guess = guess != nullptr ? &free_part : nullptr, .give_up_early = give_up_early});
  solution.state.combine(1, dirichlet_.values, -1);
  return solution;
}

ForwardSolution Pde::solve_nonlinear(const Vector& parameter, const Vector* guess, bool give_up_early) const {
  const auto residual_at = [&](const Vector& state) {
    return state_load(residual_, {.state = &state, .parameter = &parameter});
  };
  ForwardSolution solution{guess != nullptr ? *guess : dirichlet_.values, nullptr};
  Vector residual = residual_at(solution.state);
  double previous_change = std::numeric_limits<double>::infinity();
  const int limit = give_up_early ? 25 : 100;
  for (int iteration = 0; iteration < limit; ++iteration) {
    solution.jacobian.reset();
    solution.jacobian = linearize({.state = &solution.state, .parameter = &parameter}, residual);
    const Vector step = solution.jacobian->solve(residual, {.tolerance = 1e-8, .give_up_early = give_up_early});
    const double size = largest_magnitude(step);
    const double change = size == 0 ? 0 : size / largest_magnitude(solution.state);
    // A step this small leaves the Jacobian as it is. Rounding error shows as small steps that stop shrinking.
    if (change <= 1e-12 || (change <= 1e-9 && change > previous_change / 2)) {
      solution.state.add(-1, step);
      return solution;
    }
    previous_change = change;
    const double start = norm(residual);
    for (double length = 1;; length /= 2) {
      if (length < 1e-10) throw SolveError("Newton's method for the state found no step that lowers the residual");
      Vector trial = solution.state;
      trial.add(-length, step);
      residual = residual_at(trial);
      if (change > 1e-7 && !(norm(residual) <= (1 - 1e-4 * length) * start)) continue;
      solution.state = std::move(trial);
      break;
    }
  }
  throw SolveError(fmt::format("Newton's method for the state did not converge in {} steps", limit));
}

}  // namespace infem
