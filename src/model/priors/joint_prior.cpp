#include "base/random.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

std::unique_ptr<Prior> make_prior(const ParameterBlock& block, Reporter& reporter) {
  const PriorDescription::Kind kind = block.description().prior.kind;
  if (kind == PriorDescription::Kind::independent) return make_independent_prior(block);
  if (kind == PriorDescription::Kind::dense) return make_dense_prior(block, reporter);
  return make_elliptic_prior(block, reporter);
}

class JointPrior final : public Prior {
 public:
  JointPrior(const ParameterSpace& space, Reporter& reporter) : space_(space) {
    for (std::size_t i = 0; i < space.size(); ++i) priors_.push_back(make_prior(space[i], reporter));
    mean_ = space.join([&](std::size_t i) { return priors_[i]->mean(); });
  }

  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override {
    return space_.transform(v, [&](std::size_t i, const Vector& part) { return priors_[i]->apply_precision(part); });
  }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override {
    return space_.transform(
        g, [&](std::size_t i, const Vector& part) { return priors_[i]->apply_covariance(part, tolerance); });
  }
  [[nodiscard]] double variance(const Vector& b) const override {
    double sum = 0;
    for (std::size_t i = 0; i < priors_.size(); ++i) {
      const Vector part = space_.part(b, i);
      if (largest_magnitude(part) > 0) sum += priors_[i]->variance(part);
    }
    return sum;
  }
  [[nodiscard]] Vector sample(std::uint64_t key) const override {
    return space_.join([&](std::size_t i) { return priors_[i]->sample(random_key(key, i)); });
  }

 private:
  const ParameterSpace& space_;
  std::vector<std::unique_ptr<Prior>> priors_;
  Vector mean_;
};

}  // namespace

std::unique_ptr<Prior> make_joint_prior(const ParameterSpace& parameters, Reporter& reporter) {
  if (parameters.size() == 1) return make_prior(parameters[0], reporter);
  return std::make_unique<JointPrior>(parameters, reporter);
}

}  // namespace infem
