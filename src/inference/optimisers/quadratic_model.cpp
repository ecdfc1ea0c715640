#include "inference/optimisers/quadratic_model.hpp"

#include <algorithm>
#include <cmath>

#include "infem/errors.hpp"
#include "inference/projection.hpp"

namespace infem {
namespace {

constexpr int most_cg_iterations = 1000;
// Of the residual's squared norm. Below it, the errors of the products decide the true residual.
constexpr double deepest_squared_reduction = 1e-22;

double value_at(const QuadraticModel& model, const ModelPoint& point) {
  return (dot(model.gradient, point.step) + dot(point.gradient, point.step)) / 2;
}

}  // namespace

std::size_t kept_pairs(double dofs) { return static_cast<std::size_t>(std::clamp(0x1p24 / dofs, 30.0, 300.0)); }

ModelPoint QuadraticModel::at(Vector step) const {
  ModelPoint point{{}, multiply(step)};
  point.step = std::move(step);
  point.gradient.add(1, gradient);
  point.value = value_at(*this, point);
  return point;
}

ModelDescent::ModelDescent(const QuadraticModel& model, ModelPoint start, const Vector* free)
    : model_(model), free_(free), inverse_(model.prior.inverse(free)), point_(std::move(start)) {}

std::optional<ModelDescent::Direction> ModelDescent::next_direction(double reduction) {
  if (iterations_ == most_cg_iterations) return std::nullopt;
  Vector residual = point_.gradient;
  if (free_ != nullptr) residual.multiply_entries(1, residual, *free_, 0);
  Direction direction{inverse_(residual), {}};
  if (free_ != nullptr) direction.downhill.multiply_entries(1, direction.downhill, *free_, 0);
  const double squared_norm = dot(residual, direction.downhill);
  if (iterations_++ == 0) first_squared_norm_ = squared_norm;
  // No more than half of the squared norm is left to gain.
  if (squared_norm <=
      std::max(2 * reduction * reduction * std::abs(point_.value), deepest_squared_reduction * first_squared_norm_)) {
    return std::nullopt;
  }
  direction.downhill.scale(-1);
  remove_components({&direction.downhill, 1}, directions_, products_);
  direction.slope = dot(residual, direction.downhill);
  // What the earlier directions should have taken is all that is left: it is the error of their products.
  if (direction.slope > -1e-3 * squared_norm) return std::nullopt;
  direction.product = model_.multiply(direction.downhill);
  direction.curvature = dot(direction.downhill, direction.product);
  if (!std::isfinite(direction.curvature)) throw SolveError("a Hessian action is not finite");
  return direction;
}

void ModelDescent::follow(Direction direction) {
  // The first directions hold the largest eigenvectors, which are the ones that rounding brings back.
  if (directions_.size() == 2 * kept_pairs(static_cast<double>(point_.step.global_size()))) {
    directions_.pop_back();
    products_.pop_back();
  }
  const double scale = 1 / std::sqrt(direction.curvature);
  directions_.emplace_back(std::move(direction.downhill)).scale(scale);
  products_.emplace_back(std::move(direction.product)).scale(scale);
  std::vector<double> weights = remove_components({&point_.gradient, 1}, products_, directions_);
  for (double& weight : weights) weight = -weight;
  add_combinations({&point_.step, 1}, directions_, weights);
  point_.value = value_at(model_, point_);
}

bool ModelDescent::finish(double reduction) {
  while (std::optional<Direction> direction = next_direction(reduction)) {
    if (direction->curvature <= 0) return false;
    follow(std::move(*direction));
  }
  return true;
}

}  // namespace infem
