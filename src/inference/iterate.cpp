#include "inference/iterate.hpp"

#include <cmath>
#include <utility>

#include "infem/errors.hpp"

namespace infem {

Iterate::Iterate(const InverseProblem& problem, Vector parameter, const PointOptions& options)
    : Iterate(problem, problem.linearize(std::move(parameter), options)) {}

Iterate::Iterate(const InverseProblem& problem, std::shared_ptr<const Linearization> point) : point_(std::move(point)) {
  PriorTerm term = problem.prior().term_at(point_->parameter());
  regularization_ = term.value;
  prior_gradient_ = std::move(term.gradient);
  if (!std::isfinite(cost())) {
    throw SolveError("the cost is not finite; check the size of the parameter and of data.noise_std");
  }
}

Vector Iterate::gradient() const {
  Vector gradient = point_->misfit_gradient();
  gradient.add(1, prior_gradient_);
  if (!std::isfinite(norm(gradient))) {
    throw SolveError("the gradient is not finite; check that the residual can be differentiated at this parameter");
  }
  return gradient;
}

}  // namespace infem
