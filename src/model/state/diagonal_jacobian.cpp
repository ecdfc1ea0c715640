#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "model/state/jacobian.hpp"

namespace infem {
namespace {

class DiagonalStatus final : public SolverStatus {
 public:
  explicit DiagonalStatus(std::shared_ptr<Device> device) : device_(std::move(device)) {}

  [[nodiscard]] std::string description() const override { return "explicit, with a diagonal mass matrix"; }
  [[nodiscard]] bool is_direct() const override { return true; }
  [[nodiscard]] std::size_t block_width() const override { return 4; }
  [[nodiscard]] std::shared_ptr<Device> device() const override { return device_; }
  void count(std::size_t solves) { counters_.solves += static_cast<std::int64_t>(solves); }

 private:
  std::shared_ptr<Device> device_;
};

class DiagonalSolver final : public OperatorSolver {
 public:
  DiagonalSolver(Vector diagonal, DiagonalStatus& status) : inverse_(std::move(diagonal)), status_(status) {
    inverse_.device().invert_entries(inverse_.owned());
  }

  [[nodiscard]] std::vector<Vector> solve(std::span<const Vector> loads,
                                          const SolveOptions& /*options*/) const override {
    std::vector<Vector> solutions;
    for (const Vector& load : loads) {
      solutions.emplace_back(Vector::uninitialized(load.layout())).multiply_entries(1, inverse_, load, 0);
    }
    status_.count(loads.size());
    return solutions;
  }

 private:
  Vector inverse_;
  DiagonalStatus& status_;
};

class DiagonalJacobian final : public Jacobian {
 public:
  explicit DiagonalJacobian(const Source& source)
      : source_(source),
        product_(source.terms, source.variables, source.space),
        status_(source.space.layout()->device()) {}

  [[nodiscard]] const SolverStatus& status() const override { return status_; }
  [[nodiscard]] bool is_symmetric() const override { return true; }

  [[nodiscard]] std::shared_ptr<const OperatorSolver> at(const FieldValues& values,
                                                         const Options& options) const override {
    Vector ones = Vector::uninitialized(source_.space.layout());
    ones.fill(1);
    Vector diagonal = multiply(values, ones);
    if (options.refuse && !std::isfinite(largest_magnitude(diagonal))) options.refuse({});
    if (options.refuse && !std::ranges::all_of(source_.terms.densities(),
                                               [&](const form::Expr& density) { return is_diagonal(density); })) {
      options.refuse(
          "the explicit scheme needs a diagonal mass matrix, so each term with dt() must pair one component of a state "
          "with the same component of its test function, without gradients; for this equation take time.scheme = "
          "\"newmark\"");
    }
    return std::make_shared<DiagonalSolver>(std::move(diagonal), status_);
  }

 private:
  [[nodiscard]] Vector multiply(const FieldValues& values, const Vector& x) const {
    return product_.evaluate(source_.space.carriers(x).added_to(values, increment_name));
  }

  /// With the nodes for quadrature points, it is if each increment's value meets only its own test function's.
  [[nodiscard]] bool is_diagonal(const form::Expr& density) const {
    const std::vector<std::string> tests = source_.variables.tests();
    for (const form::Symbol& slot : form::symbols({&density, 1})) {
      const auto state = std::ranges::find(source_.variables.states, slot.name, increment_name);
      if (state == source_.variables.states.end()) continue;
      const form::Symbol own = slot.of_field(form::test_name(*state));
      if (own.derivative != form::Symbol::value || own.side != form::Symbol::Side::none) return false;
      for (const form::Symbol& met : form::symbols(form::partial_derivatives(density, {&slot, 1}))) {
        if (met != own && std::ranges::count(tests, met.name) > 0) return false;
      }
    }
    return true;
  }

  Source source_;
  StateLoad product_;
  mutable DiagonalStatus status_;
};

}  // namespace

std::unique_ptr<const Jacobian> make_diagonal_jacobian(
    const Jacobian::Source& source,
    SolverPlan::Options /*solver*/) {  // NOLINT(performance-unnecessary-value-param): as for the others
  return std::make_unique<DiagonalJacobian>(source);
}

}  // namespace infem
