#include "solvers/systems/system_plan.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/interruption.hpp"
#include "solvers/systems/direct_system.hpp"
#include "solvers/systems/singularity.hpp"

namespace infem {
namespace {

class FieldwisePlan final : public SystemPlan, public std::enable_shared_from_this<FieldwisePlan> {
 public:
  FieldwisePlan(std::shared_ptr<const SystemForm> form, SolverPlan::Options options)
      : form_(std::move(form)), structure_(*form_), options_(std::move(options)) {}

  [[nodiscard]] std::string description() const override { return "sparse direct"; }
  [[nodiscard]] bool is_direct() const override { return true; }
  [[nodiscard]] std::size_t block_width() const override { return 1; }
  [[nodiscard]] std::shared_ptr<Device> device() const override { return cpu_device(); }
  [[nodiscard]] std::shared_ptr<const OperatorSolver> solver(SystemOperator system) override {
    return std::make_shared<Solver>(shared_from_this(), std::move(system));
  }

 private:
  class Solver final : public OperatorSolver {
   public:
    Solver(std::shared_ptr<FieldwisePlan> plan, SystemOperator system)
        : plan_(std::move(plan)), system_(std::move(system)) {}

    [[nodiscard]] std::vector<Vector> solve(std::span<const Vector> loads, const SolveOptions& options) const override {
      std::vector<Vector> solutions;
      for (const Vector& load : loads) {
        stop_if_interrupted(load.layout()->communicator());
        ++plan_->counters_.solves;
        try {
          if (!direct_) direct_.emplace(system_, plan_->structure_);
          solutions.push_back(direct_->solve(load, options.transposed));
        } catch (const SolveError& error) {
          throw SolveError(fmt::format("{}: {}", plan_->options_.name, error.what()));
        }
      }
      return solutions;
    }

   private:
    std::shared_ptr<FieldwisePlan> plan_;
    SystemOperator system_;
    mutable std::optional<DirectSystem> direct_;
  };

  std::shared_ptr<const SystemForm> form_;
  SystemStructure structure_;
  SolverPlan::Options options_;
};

}  // namespace

std::shared_ptr<SystemPlan> SystemPlan::make(std::shared_ptr<const SystemForm> form, SolverPlan::Options options,
                                             Reporter& /*reporter*/) {
  return std::make_shared<FieldwisePlan>(std::move(form), std::move(options));
}

}  // namespace infem
