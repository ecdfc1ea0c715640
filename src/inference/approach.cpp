#include "inference/approach.hpp"

#include <algorithm>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

/// Null if even short strides fail.
std::shared_ptr<const Linearization> walk_from_mean(const InverseProblem& problem, const Vector& parameter,
                                                    double tolerance) {
  constexpr double shortest_stride = 1.0 / 64;
  std::shared_ptr<const Linearization> point;
  for (double reached = 0, stride = 0.5; reached < 1;) {
    const double share = point ? std::min(1.0, reached + stride) : 0;
    Vector between = problem.prior().mean();
    between.combine(share, parameter, 1 - share);
    try {
      point = problem.linearize(std::move(between), {.nearby = point.get(), .trial = true, .tolerance = tolerance});
      reached = share;
    } catch (const SolveError&) {
      stride /= 2;
      if (!point || stride < shortest_stride) return nullptr;
    }
  }
  return point;
}

}  // namespace

std::shared_ptr<const Linearization> approach(const InverseProblem& problem, const Vector& parameter,
                                              double tolerance) {
  try {
    return problem.linearize(parameter, {.tolerance = tolerance});
  } catch (const SolveError&) {
    if (auto point = walk_from_mean(problem, parameter, tolerance)) return point;
    throw;
  }
}

}  // namespace infem
