#include <fmt/format.h>

#include <cmath>

#include "form/calculus.hpp"
#include "model/state/free_level.hpp"
#include "model/state/jacobian.hpp"
#include "operators/bilinear_form.hpp"

namespace infem {
namespace {

/// The Jacobian or its transpose with nothing stored at the points.
class RecomputedProduct final : public Operator {
 public:
  RecomputedProduct(const Terms& terms, const LinearForm& form, const std::string& state,
                    const Constraints& constraints, const FieldValues& at)
      : form_(form), trial_(increment_name(state)), constraints_(constraints) {
    for (const form::Symbol& symbol : form::symbols(terms.densities())) {
      const auto field = at.find(symbol.name);
      if (field == at.end() || at_.contains(symbol.name)) continue;
      at_[symbol.name] = &(copies_[symbol.name] = *field->second);
    }
  }

  void apply(const Vector& x, Vector& y) const override {
    at_[trial_] = &x;
    form_.evaluate(at_, y);
    constraints_.set_zero(y);
  }

 private:
  const LinearForm& form_;
  std::string trial_;
  const Constraints& constraints_;
  std::map<std::string, Vector> copies_;
  mutable FieldValues at_;
};

class MatrixFreeJacobian final : public Jacobian {
 public:
  MatrixFreeJacobian(const Source& source, SolverPlan::Options solver)
      : source_(source),
        state_(source.variables.states.front()),
        form_(source.terms.integrals, source.variables.spaces, increment_name(state_), form::test_name(state_),
              source.dirichlet.constraints(0)),
        plan_(std::make_shared<SolverPlan>(form_.pattern(), std::move(solver), source.reporter)) {}

  [[nodiscard]] const SolverStatus& status() const override { return *plan_; }
  [[nodiscard]] bool is_symmetric() const override { return form_.pattern()->is_symmetric(); }

  [[nodiscard]] std::shared_ptr<const OperatorSolver> at(const FieldValues& values,
                                                         const Options& options) const override {
    StoredOperator stored = form_.at(values);
    if (options.refuse) find_faults(stored, options.refuse);
    if (!options.recompute || plan_->is_direct() || plan_->device() != stored.layout()->device()) {
      return std::make_shared<LinearSolver>(plan_, std::move(stored));
    }
    return std::make_shared<LinearSolver>(plan_, std::move(stored), recomputed(false, values),
                                          is_symmetric() ? nullptr : recomputed(true, values));
  }

 private:
  [[nodiscard]] std::shared_ptr<const Operator> recomputed(bool is_transposed, const FieldValues& values) const {
    std::optional<LinearForm>& product = products_[is_transposed ? 1 : 0];
    if (!product) {
      product.emplace((is_transposed ? transposed(source_.terms, source_.variables) : source_.terms).integrals,
                      source_.variables.spaces, form::test_name(state_));
    }
    return std::make_shared<RecomputedProduct>(source_.terms, *product, state_, *form_.pattern()->constraints(),
                                               values);
  }

  void find_faults(const StoredOperator& stored, const std::function<void(const std::string&)>& refuse) const {
    if (!std::isfinite(stored.largest_coefficient())) refuse({});
    const Space& space = form_.pattern()->space()->space();
    const char* where = space.mesh->body_count > 1 ? " on one of the mesh's separate bodies" : "";
    if (has_free_level(stored)) {
      refuse(fmt::format(
          "nothing fixes the level of {}: {}has only flux conditions{}, so its solution is not unique; add a "
          "[[pde.dirichlet]] condition on faces or `at` a point, or a term in {} itself on a boundary or in the cells",
          state_, space.components > 1 ? "one of its components " : "the PDE ", where, state_));
    }
    if (has_free_rotation(stored)) {
      refuse(fmt::format(
          "nothing keeps {} from rotating as a rigid body{}, so its solution is not unique; fix a further component "
          "with [[pde.dirichlet]], on faces or `at` a point",
          state_, where));
    }
  }

  Source source_;
  std::string state_;
  BilinearForm form_;
  std::shared_ptr<SolverPlan> plan_;
  mutable std::array<std::optional<LinearForm>, 2> products_;  // and their transpose; made on first use
};

}  // namespace

Terms transposed(const Terms& terms, const Variables& variables) {
  return terms.derived([&](const form::Expr& density) {
    return form::substitute(density, [&](const form::Symbol& symbol) -> std::optional<form::Expr> {
      for (const std::string& state : variables.states) {
        if (symbol.is_of_field(increment_name(state))) return form::Expr(symbol.of_field(form::test_name(state)));
        if (symbol.is_of_field(form::test_name(state))) return form::Expr(symbol.of_field(increment_name(state)));
      }
      return std::nullopt;
    });
  });
}

std::unique_ptr<const Jacobian> make_matrix_free_jacobian(const Jacobian::Source& source, SolverPlan::Options solver) {
  return std::make_unique<MatrixFreeJacobian>(source, std::move(solver));
}

}  // namespace infem
