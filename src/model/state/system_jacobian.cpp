#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/state/free_level.hpp"
#include "model/state/jacobian.hpp"
#include "solvers/systems/system_plan.hpp"

namespace infem {
namespace {

std::vector<SystemField> system_fields(const Jacobian::Source& source) {
  std::vector<SystemField> fields;
  for (const auto& field : source.space.fields()) {
    const std::size_t i = fields.size();
    fields.push_back({field, increment_name(field->name()), form::test_name(field->name()),
                      source.dirichlet.is_fixed(i), source.dirichlet.constraints(i)});
  }
  return fields;
}

class SystemJacobian final : public Jacobian {
 public:
  SystemJacobian(const Source& source, SolverPlan::Options solver)
      : source_(source),
        form_(std::make_shared<SystemForm>(system_fields(source), source.terms.integrals, source.terms.facets,
                                           source.variables.spaces)),
        plan_(SystemPlan::make(form_, std::move(solver), source.reporter)) {}

  [[nodiscard]] const SolverStatus& status() const override { return *plan_; }
  [[nodiscard]] bool is_symmetric() const override { return form_->is_symmetric(); }

  [[nodiscard]] std::shared_ptr<const OperatorSolver> at(const FieldValues& values,
                                                         const Options& options) const override {
    if (options.refuse) find_faults(values, options.refuse);
    return plan_->solver({form_, values});
  }

 private:
  /// Tries a constant in each component of each Lagrange field, on each body of the mesh.
  void find_faults(const FieldValues& values, const std::function<void(const std::string&)>& refuse) const {
    const StateSpace& states = source_.space;
    const StateLoad product(source_.terms, source_.variables, states);
    for (std::size_t field = 0; field < states.size(); ++field) {
      if (!states[field].is_its_carrier()) continue;
      const Space& space = states[field].carrier()->space();
      const std::string& name = states[field].name();
      const auto response_to = [&](const std::vector<double>& entries) {
        const Vector x = states.only(field, Vector::from_host(states[field].layout(), entries));
        Vector y = product.evaluate(states.carriers(x).added_to(values, increment_name));
        source_.dirichlet.set_zero(y);
        return states.largest_magnitudes(y);
      };
      const std::vector<double> usual = response_to(space.noise());
      if (!std::isfinite(std::ranges::max(usual))) refuse({});
      const bool has_mean = std::ranges::count(source_.variables.states, multiplier_name(name)) > 0;
      int free_levels = 0;
      for_each_level(field, [&](const std::vector<double>& ones) {
        const std::vector<double> response = response_to(ones);
        bool is_free = true;
        for (std::size_t i = 0; i < response.size() && !states[i].is_constant(); ++i) {
          is_free = is_free && response[i] <= 1e-12 * usual[i];
        }
        free_levels += is_free ? 1 : 0;
      });
      if (free_levels > (has_mean ? 1 : 0)) refuse(free_level_message(space, name));
      if (free_levels > 0 || !has_mean) continue;
      source_.reporter.warning(fmt::format(
          "the residual and its conditions already fix the level of {0}, so `mean` adds a uniform source to the "
          "equation of test({0}); remove it unless you want that",
          name));
    }
  }

  /// Calls `visit` with the indicator of each component on each body, unless a Dirichlet condition holds some of it.
  template <class Visit>
  void for_each_level(std::size_t field, const Visit& visit) const {
    const Space& space = source_.space[field].carrier()->space();
    const std::vector<std::uint8_t>& is_fixed = source_.dirichlet.is_fixed(field);
    const std::vector<std::int32_t> levels = level_numbers(space);
    for (std::int32_t level = 0; level < space.mesh->body_count * space.components; ++level) {
      std::vector<double> ones(levels.size());
      bool is_held = false;
      for (std::size_t dof = 0; dof < ones.size(); ++dof) {
        ones[dof] = levels[dof] == level ? 1 : 0;
        is_held = is_held || (levels[dof] == level && is_fixed[dof] != 0);
      }
      if (!space.mesh->communicator.any(is_held)) visit(ones);
    }
  }

  static std::string free_level_message(const Space& space, const std::string& name) {
    const bool has_bodies = space.mesh->body_count > 1;
    return fmt::format(
        "nothing fixes the level of {}{}{}, so the solution is not unique; {}give it a condition on a boundary or `at` "
        "a point",
        space.components > 1 ? "one component of " : "", name,
        has_bodies ? " on one of the mesh's separate bodies" : "",
        space.components > 1 || has_bodies ? ""
                                           : "add `mean = 0` to [state." + name + "], as enclosed flow needs, or ");
  }

  Source source_;
  std::shared_ptr<const SystemForm> form_;
  std::shared_ptr<SystemPlan> plan_;
};

}  // namespace

std::unique_ptr<const Jacobian> make_system_jacobian(const Jacobian::Source& source, SolverPlan::Options solver) {
  return std::make_unique<SystemJacobian>(source, std::move(solver));
}

}  // namespace infem
