#include <algorithm>
#include <optional>

#include "base/random.hpp"
#include "model/priors/parameter_bounds.hpp"
#include "model/priors/priors.hpp"

namespace infem {
namespace {

std::unique_ptr<Prior> make_prior(const ParameterBlock& block, Reporter& reporter) {
  const PriorDescription::Kind kind = block.description().prior.kind;
  if (kind == PriorDescription::Kind::independent) return make_independent_prior(block);
  if (kind == PriorDescription::Kind::dense) return make_dense_prior(block, reporter);
  if (kind == PriorDescription::Kind::total_variation) return make_total_variation_prior(block, reporter);
  return make_elliptic_prior(block, reporter);
}

class JointPrior final : public Prior {
 public:
  JointPrior(const ParameterSpace& space, Reporter& reporter) : space_(space), bounds_(bounds_of(space)) {
    for (std::size_t i = 0; i < space.size(); ++i) priors_.push_back(make_prior(space[i], reporter));
    mean_ = space.join([&](std::size_t i) { return priors_[i]->mean(); });
  }

  [[nodiscard]] bool is_quadratic() const override { return std::ranges::all_of(priors_, &Prior::is_quadratic); }
  [[nodiscard]] const Bounds* bounds() const override { return bounds_ ? &*bounds_ : nullptr; }
  [[nodiscard]] PriorTerm term_at(const Vector& parameter) const override {
    PriorTerm sum;
    sum.gradient = space_.transform(parameter, [&](std::size_t i, const Vector& part) {
      PriorTerm term = priors_[i]->term_at(part);
      sum.value += term.value;
      return std::move(term.gradient);
    });
    return sum;
  }
  [[nodiscard]] PriorHessian hessian_at(const Vector& parameter, HessianKind kind) const override {
    std::vector<PriorHessian> blocks;
    for (const auto& prior : priors_) blocks.push_back(prior->hessian_at(space_.part(parameter, blocks.size()), kind));
    return block_diagonal(blocks);
  }

  [[nodiscard]] const Vector& mean() const override { return mean_; }
  [[nodiscard]] Vector apply_precision(const Vector& v) const override {
    return space_.transform(v, [&](std::size_t i, const Vector& part) { return priors_[i]->apply_precision(part); });
  }
  [[nodiscard]] Vector apply_covariance(const Vector& g, double tolerance) const override {
    return std::move(apply_covariance_each({&g, 1}, tolerance).front());
  }
  [[nodiscard]] double variance(const Vector& b) const override {
    double sum = 0;
    for (std::size_t i = 0; i < priors_.size(); ++i) {
      const Vector part = space_.part(b, i);
      if (largest_magnitude(part) > 0) sum += priors_[i]->variance(part);
    }
    return sum;
  }
  [[nodiscard]] Vector sample(std::uint64_t key) const override { return std::move(sample_each({&key, 1}).front()); }

  [[nodiscard]] std::vector<Vector> apply_covariance_each(std::span<const Vector> gs, double tolerance) const override {
    return join_each([&](std::size_t i) {
      return priors_[i]->apply_covariance_each(one_by_one(gs, [&](const Vector& g) { return space_.part(g, i); }),
                                               tolerance);
    });
  }
  [[nodiscard]] std::vector<Vector> sample_each(std::span<const std::uint64_t> keys) const override {
    return join_each([&](std::size_t i) {
      return priors_[i]->sample_each(
          one_by_one(keys, [&](std::uint64_t key) { return priors_.size() > 1 ? random_key(key, i) : key; }));
    });
  }

 private:
  [[nodiscard]] PriorHessian::Product block_diagonal(std::vector<PriorHessian::Product> blocks) const {
    return [this, blocks = std::move(blocks)](const Vector& v) {
      return space_.transform(v, [&](std::size_t i, const Vector& part) { return blocks[i](part); });
    };
  }

  [[nodiscard]] PriorHessian block_diagonal(const std::vector<PriorHessian>& blocks) const {
    const auto inverse = [this, blocks](const Vector* free) {
      std::vector<PriorHessian::Product> inverses;
      for (const PriorHessian& block : blocks) {
        const Vector own = free != nullptr ? space_.part(*free, inverses.size()) : Vector();
        const bool holds_some = free != nullptr && dot(own, own) < static_cast<double>(own.global_size());
        inverses.push_back(block.inverse(holds_some ? &own : nullptr));
      }
      return block_diagonal(std::move(inverses));
    };
    PriorHessian joint{block_diagonal(one_by_one(blocks, [](const PriorHessian& block) { return block.multiply; })),
                       inverse};
    if (is_quadratic()) return joint;
    joint.moved_to = [this, blocks](const Vector& parameter) {
      std::vector<PriorHessian> moved = blocks;
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        if (blocks[i].moved_to) moved[i] = blocks[i].moved_to(space_.part(parameter, i));
      }
      return block_diagonal(moved);
    };
    return joint;
  }

  /// The vectors that have the members of `make(i)` for each parameter i.
  [[nodiscard]] std::vector<Vector> join_each(const std::function<std::vector<Vector>(std::size_t)>& make) const {
    std::vector<std::vector<Vector>> parts(priors_.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = make(i);
    std::vector<Vector> wholes(parts.front().size());
    for (std::size_t member = 0; member < wholes.size(); ++member) {
      wholes[member] = space_.join([&](std::size_t i) { return std::move(parts[i][member]); });
    }
    return wholes;
  }

  const ParameterSpace& space_;
  std::optional<Bounds> bounds_;
  std::vector<std::unique_ptr<Prior>> priors_;
  Vector mean_;
};

}  // namespace

std::unique_ptr<Prior> make_joint_prior(const ParameterSpace& parameters, Reporter& reporter) {
  if (parameters.size() == 1 && !parameters[0].description().is_bounded()) return make_prior(parameters[0], reporter);
  return std::make_unique<JointPrior>(parameters, reporter);
}

}  // namespace infem
