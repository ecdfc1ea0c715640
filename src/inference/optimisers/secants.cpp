#include "inference/optimisers/secants.hpp"

#include <algorithm>
#include <cmath>

#include "inference/optimisers/quadratic_model.hpp"

namespace infem {

void Secants::add(Vector step, Vector change, Vector prior_change) {
  const double curvature = dot(step, change);
  if (!(curvature > 1e-3 * dot(step, prior_change)) || !std::isnormal(curvature)) return;
  if (steps_.size() >= kept_pairs(static_cast<double>(step.global_size()))) {
    for (auto* vectors : {&steps_, &changes_, &prior_changes_}) vectors->erase(vectors->begin());
  }
  const double factor = 1 / std::sqrt(curvature);
  steps_.emplace_back(std::move(step)).scale(factor);
  changes_.emplace_back(std::move(change)).scale(factor);
  prior_changes_.emplace_back(std::move(prior_change)).scale(factor);
}

double Secants::scale() const {
  const double share = empty() ? 1 : dot(steps_.back(), prior_changes_.back());
  return share > 0 && share < 1 ? 1 / share : 1;
}

Vector Secants::solve(Vector g, const PriorHessian::Product& covariance) const {
  std::vector<double> weights(steps_.size());
  for (std::size_t i = steps_.size(); i-- > 0;) {
    weights[i] = dot(steps_[i], g);
    g.add(-weights[i], changes_[i]);
  }
  Vector result = covariance(g);
  result.scale(1 / scale());
  for (std::size_t i = 0; i < steps_.size(); ++i) result.add(weights[i] - dot(changes_[i], result), steps_[i]);
  return result;
}

// Each update adds y yᵀ and takes away a aᵀ, where a is the earlier matrix times the step, normalised.
PriorHessian::Product Secants::product(const PriorHessian::Product& precision) const {
  const auto updated = [this, factor = scale()](const std::vector<Vector>& removed, const Vector& v, Vector of_prior) {
    of_prior.scale(factor);
    const auto added = std::span(changes_).first(removed.size());
    add_combinations({&of_prior, 1}, added, inner_products(added, {&v, 1}));
    std::vector<double> weights = inner_products(removed, {&v, 1});
    for (double& weight : weights) weight = -weight;
    add_combinations({&of_prior, 1}, removed, weights);
    return of_prior;
  };
  std::vector<Vector> removed;
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    Vector image = updated(removed, steps_[i], prior_changes_[i]);
    const double curvature = dot(steps_[i], image);
    image.scale(curvature > 0 ? 1 / std::sqrt(curvature) : 0);
    removed.push_back(std::move(image));
  }
  return [updated, removed = std::move(removed), &precision](const Vector& v) {
    return updated(removed, v, precision(v));
  };
}

void Secants::save(StateWriter& writer) const {
  if (empty()) return;
  writer.vectors("lbfgs/steps", steps_);
  writer.vectors("lbfgs/changes", changes_);
  writer.vectors("lbfgs/prior_changes", prior_changes_);
}

void Secants::restore(const SavedState& saved) {
  if (!saved.has("lbfgs/steps")) return;
  steps_ = saved.vectors("lbfgs/steps");
  changes_ = saved.vectors("lbfgs/changes");
  prior_changes_ = saved.vectors("lbfgs/prior_changes");
}

}  // namespace infem
