#include "study/answers/forward_solves.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr double draw_tolerance = 1e-10;

class DrawSolver {
 public:
  DrawSolver(Vector centre, ForwardFunction function) : centre_(std::move(centre)), function_(std::move(function)) {}

  std::vector<double> evaluate(std::span<const Vector> parameters) {
    if (function_.is_nonlinear && !at_centre_) at_centre_ = linearize_afresh(*function_.problem, centre_, true);
    std::vector<double> values;
    for (const Vector& parameter : parameters) {
      const auto point = solve(parameter);
      std::ranges::copy(point ? function_.read(*point) : std::vector<double>(function_.outputs, NAN),
                        std::back_inserter(values));
    }
    return values;
  }

 private:
  /// Only a trial lets some readings be other than finite, but to lose the draws that it gives up on would cut the
  /// tails.
  [[nodiscard]] std::shared_ptr<const Linearization> solve(const Vector& parameter) const {
    for (const bool trial : {true, false}) {
      try {
        return function_.problem->linearize(parameter,
                                            {.nearby = at_centre_.get(), .trial = trial, .tolerance = draw_tolerance});
      } catch (const SolveError&) {
        continue;
      } catch (const InputError&) {
        if (trial) throw;
      }
    }
    return nullptr;
  }

  Vector centre_;
  ForwardFunction function_;
  std::shared_ptr<const Linearization> at_centre_;
};

}  // namespace

std::shared_ptr<const Linearization> linearize_afresh(const InverseProblem& problem, const Vector& parameter,
                                                      bool is_nonlinear) {
  try {
    return problem.linearize(parameter, {});
  } catch (const SolveError&) {
    if (!is_nonlinear) throw;
  }
  constexpr int steps = 8;
  std::shared_ptr<const Linearization> point;
  for (int step = 0; step <= steps; ++step) {
    const double share = static_cast<double>(step) / steps;
    Vector between = parameter;
    between.combine(1 - share, problem.prior().mean(), share);
    point = problem.linearize(std::move(between), {.nearby = point.get()});
  }
  return point;
}

SampledFunction sampled_around(const Vector& centre, ForwardFunction function, const ModelGroups* groups) {
  const std::size_t outputs = function.outputs;
  const auto solver =
      std::make_shared<DrawSolver>(groups != nullptr ? groups->copy_to_each(centre) : centre, std::move(function));
  const auto evaluate = [solver](std::span<const Vector> parameters) { return solver->evaluate(parameters); };
  if (groups == nullptr) return {outputs, 1, evaluate};
  return {outputs, groups->count(), [evaluate, groups](std::span<const Vector> parameters) {
            return groups->evaluate_apart(parameters, evaluate);
          }};
}

}  // namespace infem
